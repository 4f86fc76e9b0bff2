// Bounds the calls under way, and the bytes of their requests and unsent responses, across all clients.
import { EbbError } from '../../base/errors.js';
import { KIB, LIMITS } from '../../base/limits.js';

/** A call that holds no more than this is always served, whatever others hold. */
const SMALL_BYTES = 32 * KIB;

function tooMuchInFlight(): EbbError {
  return new EbbError(
    'LIMIT_REACHED',
    `Requests and unread responses take over ${LIMITS.bytesInFlight} bytes of the server's memory. Try again later.`,
  );
}

export class Traffic {
  calls = 0;
  sizeBytes = 0;
  /** Those above the small size, in the order in which they got there. */
  readonly large = new Set<Meter>();

  /** Large unary calls are refused, and streams slow down. */
  get isTight(): boolean {
    return this.sizeBytes > LIMITS.bytesInFlight;
  }

  /** Peers that stall would otherwise keep their bytes for ever. Those who have held them longest go first. */
  shed(): void {
    for (const meter of this.large) {
      if (this.sizeBytes <= 2 * LIMITS.bytesInFlight) return;
      meter.cut();
    }
  }
}

/** What one call holds. */
export class Meter {
  private receivedBytes = 0;
  private heldBytes = 0;
  private isClosed = false;

  constructor(
    readonly traffic: Traffic,
    private readonly reset: () => void,
  ) {
    traffic.calls++;
  }

  /** The error for a call that is about to hold this much more, if it must be refused. */
  refusalOf(sizeBytes: number): EbbError | undefined {
    return this.traffic.isTight && this.heldBytes + sizeBytes > SMALL_BYTES ? tooMuchInFlight() : undefined;
  }

  /** For a response that is being made. It is held until the call closes. */
  readonly admit = (sizeBytes: number): void => {
    const refusal = this.refusalOf(sizeBytes);
    if (refusal) throw refusal;
    this.hold(sizeBytes);
  };

  received(sizeBytes: number): void {
    this.receivedBytes += sizeBytes;
    this.hold(sizeBytes);
  }

  /** A request that came compressed is larger than what was received. */
  decoded(sizeBytes: number): void {
    if (sizeBytes > this.receivedBytes) this.received(sizeBytes - this.receivedBytes);
  }

  /** A stream is done with its requests so far. */
  consumed(): void {
    this.received(-this.receivedBytes);
  }

  /** A negative size gives bytes back. */
  hold(sizeBytes: number): void {
    if (this.isClosed) return;
    const { traffic } = this;
    const wasLarge = this.heldBytes > SMALL_BYTES;
    this.heldBytes += sizeBytes;
    traffic.sizeBytes += sizeBytes;
    if (this.heldBytes > SMALL_BYTES) traffic.large.add(this);
    else if (wasLarge) traffic.large.delete(this);
    if (sizeBytes > 0) traffic.shed();
  }

  cut(): void {
    this.close();
    this.reset();
  }

  close(): void {
    if (this.isClosed) return;
    this.hold(-this.heldBytes);
    this.isClosed = true;
    this.traffic.calls--;
  }
}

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
  /** The meters that hold more than `SMALL_BYTES`, in the order in which they passed that size. */
  readonly large = new Set<Meter>();

  /** Whether memory is over its limit. While it is, large unary calls are refused, and streams slow down. */
  get isTight(): boolean {
    return this.sizeBytes > LIMITS.bytesInFlight;
  }

  /**
   * Resets large calls, oldest first, while memory is over twice its limit. A peer that stalls would otherwise keep
   * its bytes for ever.
   */
  shed(): void {
    for (const meter of this.large) {
      if (this.sizeBytes <= 2 * LIMITS.bytesInFlight) return;
      meter.cut();
    }
  }
}

/** Counts the bytes of requests and responses that one call holds in memory. */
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

  /** Returns the error to refuse the call with, if it may not hold `sizeBytes` more. */
  refusalOf(sizeBytes: number): EbbError | undefined {
    return this.traffic.isTight && this.heldBytes + sizeBytes > SMALL_BYTES ? tooMuchInFlight() : undefined;
  }

  /** Reserves memory for a response until the call closes. Throws if there is no room. */
  readonly admit = (sizeBytes: number): void => {
    const refusal = this.refusalOf(sizeBytes);
    if (refusal) throw refusal;
    this.hold(sizeBytes);
  };

  received(sizeBytes: number): void {
    this.receivedBytes += sizeBytes;
    this.hold(sizeBytes);
  }

  /** Raises the count to the request's decoded size, which exceeds the bytes received if it came compressed. */
  decoded(sizeBytes: number): void {
    if (sizeBytes > this.receivedBytes) this.received(sizeBytes - this.receivedBytes);
  }

  /** Releases the bytes received so far, once a stream has processed its requests. */
  consumed(): void {
    this.received(-this.receivedBytes);
  }

  /** Adds to the bytes that the call holds. A negative size releases bytes. */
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

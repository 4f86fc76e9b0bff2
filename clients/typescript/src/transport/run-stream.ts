import { Writer } from '../wire/writer.js';
import { OwnStream } from './own-stream.js';

/** Far enough below the server's limit on a message for the largest operation to follow. */
const MESSAGE_BYTES = 256 << 10;

/** One Run call. It works as an Own call until `start`, and then carries the job's own messages. */
export class RunStream extends OwnStream {
  /** The fields of the next request. Call `sendSoon` after adding to it. */
  readonly request = new Writer();
  /** Adds what should leave at the last moment. */
  beforeSending: (() => void) | undefined;
  private onRunResponse: ((response: Buffer) => void) | undefined;
  private isSendDue = false;

  async start(marker: string, onResponse: (response: Buffer) => void): Promise<void> {
    await this.flushed();
    this.onRunResponse = onResponse;
    if (marker) this.request.bytes(13, marker);
    this.signal(6);
  }

  /** Sets one of RunRequest's flags. */
  signal(field: number): void {
    this.request.flag(field, true);
    this.sendSoon();
  }

  /** Sends once the promises that are ready have run, since those add to the request too. */
  sendSoon(): void {
    if (this.request.length >= MESSAGE_BYTES) this.sendNow();
    if (this.isSendDue) return;
    this.isSendDue = true;
    queueMicrotask(() => process.nextTick(this.sendWhenDue));
  }

  protected override receive(response: Buffer): void {
    if (this.onRunResponse) this.onRunResponse(response);
    else super.receive(response);
  }

  private readonly sendWhenDue = (): void => {
    this.beforeSending?.();
    this.isSendDue = false;
    this.sendNow();
  };

  private sendNow(): void {
    if (this.request.length > 0) this.call?.stream.write(Buffer.from(this.request.written()));
    this.request.reset();
  }
}

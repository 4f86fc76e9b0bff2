// What Pipeline and Own share: operations gathered into messages, and results matched to them in order.
import { Bell } from '../bell.js';
import { EbbError, withUnknownOutcome } from '../errors.js';
import { Reader } from '../wire/reader.js';
import type { Runner, Step } from '../wire/step.js';
import { Writer } from '../wire/writer.js';
import type { Call } from './connection.js';

/** Small enough that the server works on one message while the client fills the next. */
const MESSAGE_OPERATIONS = 256;
/** A call on many keys is cut into messages of this many. */
const MAX_MESSAGE_OPERATIONS = 1024;
/**
 * While this many are unanswered, a short message waits to be filled. Each answer starts new operations, often on
 * other stores, so messages would otherwise split ever smaller, and one costs as much as fifty operations.
 */
const BUSY_MESSAGES = 2;
const MESSAGE_BYTES = 256 << 10;
/** The server ends a stream at a message over 16 MiB, which would fail the operation's neighbours too. */
export const OPERATION_BYTES = 15 << 20;
/** About what a waiting operation takes on the heap, besides its bytes. */
const STEP_BYTES = 256;
const TICK_MS = 100;
/** Opening a stream costs as much as several messages. An open one keeps the process from ending. */
const IDLE_AFTER_MS = 400;

interface Message {
  /** Counts the stream's messages from 0. */
  readonly number: number;
  bytes: Buffer;
  /** One for each operation. */
  steps: Step[];
  /** Counted against the limit on pending bytes. */
  readonly weight: number;
  answered: number;
  readonly startedAtMs: number;
}

export interface StreamSettings {
  /** Starts each request. */
  readonly header: Uint8Array;
  readonly resultsField: number;
  readonly timeoutMs: number;
  readonly maxPendingBytes: number;
}

export abstract class OperationStream implements Runner {
  abstract readonly isAtomic: boolean;
  protected call: Call | undefined;
  /** Set once no more operations are taken. */
  protected refusal: EbbError | undefined;
  private readonly writer = new Writer();
  private readonly changed = new Bell();
  private filling: Step[] = [];
  private fillingSinceMs = 0;
  /** Oldest first. The first `sentCount` have gone to the call. */
  private messages: Message[] = [];
  private sentCount = 0;
  private sealedCount = 0;
  /** For each call of `inOrder` under way, oldest first, the number of the first message that waits for it. */
  private readonly holds = new Set<{ readonly firstHeld: number }>();
  private pendingBytes = 0;
  private isSealDue = false;
  private ticker: NodeJS.Timeout | undefined;

  constructor(private readonly settings: StreamSettings) {}

  /** There are messages to send, and no call. */
  protected abstract onStranded(): void;
  /** The call is over, and all its answers have been handed out. */
  protected abstract onEnded(error: EbbError | undefined): void;
  protected onIdle(): void {}
  protected onResponse(_response: Buffer): void {}

  protected fail(step: Step, error: unknown): void {
    step.fail(error, this.isAtomic);
  }

  protected refuse(step: Step, error: unknown): void {
    this.fail(step, error);
  }

  protected get isEmpty(): boolean {
    return this.messages.length === 0 && this.filling.length === 0;
  }

  run<T>(step: Step<T>): Promise<T> {
    const promise = step.start();
    try {
      this.write(step);
    } catch (thrown) {
      this.refuse(step, thrown);
      return promise;
    }
    if (this.filling.length === 0) this.fillingSinceMs = performance.now();
    for (let index = 0; index < step.count; index++) this.filling.push(step);
    if (this.filling.length >= MESSAGE_OPERATIONS || this.writer.length >= MESSAGE_BYTES) this.seal();
    else this.sealSoon();
    return promise;
  }

  /** Resolves once all that was run before has been answered. */
  flushed(): Promise<void> {
    this.seal();
    const last = this.messages.at(-1);
    return this.changed.until(() => !last || !this.messages.includes(last));
  }

  /** Gives a call of its own its place among the operations. It awaits `before`, and later operations wait for it. */
  async inOrder<T>(call: (before: Promise<void>) => Promise<T>): Promise<T> {
    const before = this.flushed();
    const hold = { firstHeld: this.sealedCount };
    this.holds.add(hold);
    try {
      return await call(before);
    } finally {
      this.holds.delete(hold);
      this.send();
    }
  }

  protected attach(call: Call): void {
    this.call = call;
    const { stream, ended } = call;
    stream.on('drain', () => this.send());
    stream.on('data', (response: Buffer) => {
      if (this.call !== call) return;
      try {
        this.receive(response);
      } catch (cause) {
        this.abort(new EbbError('INTERNAL', 'INTERNAL', 'The server sent a malformed answer.', { cause }));
      }
    });
    const isRead = new Promise((resolve) => stream.once('end', resolve));
    void Promise.all([ended, isRead]).then(([error]) => {
      if (this.call !== call) return;
      this.call = undefined;
      this.onEnded(error);
    });
    this.send();
  }

  protected abort(error: EbbError): void {
    const { call } = this;
    this.call = undefined;
    call?.stream.cancel();
    this.onEnded(error);
  }

  /** Fails the unanswered operations that were sent. `mayHaveRun` picks those whose outcome is unknown. */
  protected failSent(error: EbbError, mayHaveRun: (step: Step) => boolean): void {
    const unknown = withUnknownOutcome(error);
    this.drop(this.sentCount, (step) => (mayHaveRun(step) ? unknown : error));
  }

  protected failAll(error: unknown): void {
    this.seal();
    this.drop(this.messages.length, () => error);
  }

  /** Queues the unanswered operations again. Only for those that are known not to have run. */
  protected takeBackSent(): void {
    const [first] = this.messages;
    if (first) {
      const operations = new Reader(first.bytes, this.settings.header.length);
      for (let index = 0; index < first.answered; index++) operations.next();
      first.bytes = Buffer.concat([this.settings.header, first.bytes.subarray(operations.stop)]);
      first.steps = first.steps.slice(first.answered);
      first.answered = 0;
    }
    this.sentCount = 0;
  }

  protected overdue(timeoutMs: number): EbbError {
    return new EbbError(
      'DEADLINE_EXCEEDED',
      'DEADLINE_EXCEEDED',
      `The server gave no answer in ${timeoutMs} ms.`,
    );
  }

  private write(step: Step): void {
    if (this.refusal) throw this.refusal;
    if (this.pendingBytes > this.settings.maxPendingBytes) {
      const message = `Over ${this.settings.maxPendingBytes} bytes of operations await an answer, so this one was not sent. Await some before you start more.`;
      throw new EbbError('RESOURCE_EXHAUSTED', 'LIMIT_REACHED', message);
    }
    step.write(this.writer, OPERATION_BYTES);
  }

  private sealSoon(): void {
    if (this.isSealDue) return;
    this.isSealDue = true;
    // From a promise's continuation, this runs once all the others have added their operations.
    process.nextTick(this.sealWhenDue);
  }

  private readonly sealWhenDue = (): void => {
    this.isSealDue = false;
    if (this.messages.length < BUSY_MESSAGES) this.seal();
  };

  private seal(): void {
    const steps = this.filling;
    if (steps.length === 0) return;
    this.filling = [];
    const operations = new Reader(this.writer.written());
    for (let first = 0; first < steps.length; ) {
      const start = operations.stop;
      let count = 0;
      while (count < MAX_MESSAGE_OPERATIONS && operations.stop - start < MESSAGE_BYTES && operations.next())
        count++;
      this.enqueue(steps.slice(first, first + count), operations.buffer.subarray(start, operations.stop));
      first += count;
    }
    this.writer.reset();
    this.ticker ??= setInterval(this.tick, Math.min(TICK_MS, this.settings.timeoutMs)).unref();
    if (this.call) this.send();
    else this.onStranded();
  }

  private enqueue(steps: Step[], operations: Buffer): void {
    const weight = operations.length + steps.length * STEP_BYTES;
    this.messages.push({
      number: this.sealedCount++,
      bytes: Buffer.concat([this.settings.header, operations]),
      steps,
      weight,
      answered: 0,
      startedAtMs: this.fillingSinceMs,
    });
    this.pendingBytes += weight;
  }

  private send(): void {
    const stream = this.call?.stream;
    const [hold] = this.holds;
    while (stream && !stream.writableNeedDrain) {
      const message = this.messages[this.sentCount];
      if (!message || message.number >= (hold?.firstHeld ?? Infinity)) return;
      this.sentCount++;
      stream.write(message.bytes);
    }
  }

  protected receive(response: Buffer): void {
    this.onResponse(response);
    for (const reader = new Reader(response); reader.find(this.settings.resultsField); ) {
      const message = this.messages[0] as Message;
      const step = message.steps[message.answered] as Step;
      const error = step.settle(reader.message(), this.isAtomic);
      if (++message.answered === message.steps.length) this.drop(1, () => undefined);
      if (error) this.fail(step, error);
    }
  }

  private drop(count: number, errorFor: (step: Step) => unknown): void {
    this.sentCount = Math.max(0, this.sentCount - count);
    for (const { steps, answered, weight } of this.messages.splice(0, count)) {
      this.pendingBytes -= weight;
      for (const step of steps.slice(answered)) this.fail(step, errorFor(step));
    }
    if (this.filling.length > 0) this.sealSoon();
    this.changed.ring();
  }

  private isOverdue(message: Message | undefined): boolean {
    return message !== undefined && performance.now() - message.startedAtMs >= this.settings.timeoutMs;
  }

  private readonly tick = (): void => {
    if (this.isEmpty && performance.now() - this.fillingSinceMs >= IDLE_AFTER_MS) {
      clearInterval(this.ticker);
      this.ticker = undefined;
      this.onIdle();
    }
    // After the sockets have been read: the answer may have come while this process was busy.
    if (this.isOverdue(this.messages[0])) setImmediate(this.expire);
  };

  private readonly expire = (): void => {
    if (!this.isOverdue(this.messages[0])) return;
    const error = this.overdue(this.settings.timeoutMs);
    if (this.call) this.abort(error);
    while (this.isOverdue(this.messages[0])) this.drop(1, () => error);
  };
}

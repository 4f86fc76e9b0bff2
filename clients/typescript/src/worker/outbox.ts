import { invalid } from '../errors.js';
import type { Key } from '../wire/step.js';
import type { Output, Sink } from './source.js';

/** Holds a transaction's outputs, and hands them over in the order in which their handlers were taken on. */
export class Outbox {
  private waiting: { order: number; output: Output<unknown> }[] = [];
  private nextOrder = 0;

  constructor(
    private readonly store: string,
    private readonly sink: Sink<unknown> | undefined,
  ) {}

  get size(): number {
    return this.waiting.length;
  }

  takeOrder(): number {
    return this.nextOrder++;
  }

  add(order: number, id: string, key: Key | undefined, value: unknown): void {
    if (!this.sink) throw invalid('The job emits output, so the worker needs a sink.');
    this.waiting.push({ order, output: { id: `${this.store}/${id}`, key, value } });
  }

  async flush(): Promise<void> {
    const outputs = this.waiting.sort((a, b) => a.order - b.order).map(({ output }) => output);
    this.waiting = [];
    await this.sink?.write(outputs);
  }
}

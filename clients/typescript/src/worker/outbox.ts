import { deepCopy, isOpaque } from '../deep-copy.js';
import { invalid } from '../errors.js';
import type { Reader } from '../wire/reader.js';
import type { Key } from '../wire/step.js';
import { writeBatches } from './outbox-batches.js';
import type { WorkerOptions } from './settings.js';
import type { Output, Sink } from './source.js';
import { isTransactional, type TransactionalSink } from './transactional-sink.js';

type AnySink = Sink<unknown> | TransactionalSink<unknown>;

export interface Emitted {
  readonly sink: AnySink;
  readonly key: Key | undefined;
  readonly value: unknown;
}

/** Holds a transaction's outputs, until the server gives them their order and their ids. */
export class Outbox {
  readonly byCall = new Map<number, readonly Emitted[]>();
  private bySink = new Map<AnySink, Output<unknown>[]>();

  constructor(
    private readonly options: Pick<WorkerOptions<unknown, unknown>, 'store' | 'sink' | 'sideSinks'>,
  ) {}

  /** `side` is undefined for the main sink. */
  sinkFor(side: string | undefined): AnySink {
    const { sink, sideSinks } = this.options;
    const found = side === undefined ? sink : sideSinks?.[side];
    if ((found as Sink<unknown> | undefined)?.write) return found as AnySink;
    if (isTransactional(found)) {
      if (side === undefined) return found;
      throw invalid(`The sink for "${side}" is transactional, which only the main sink can be.`);
    }
    const wanted = side === undefined ? 'a sink' : `a sink for "${side}" in sideSinks`;
    throw invalid(`The job emits output, so the worker needs ${wanted}.`);
  }

  /** Takes an Emission. */
  order(emission: Reader): void {
    let [call, id, index] = [0, '', 0];
    let timeMs: number | undefined;
    for (let field = emission.next(); field !== 0; field = emission.next()) {
      if (field === 1) call = emission.integer();
      else if (field === 2) id = emission.text();
      else if (field === 3) index = emission.integer();
      else if (field === 4) timeMs = emission.integer();
    }
    for (const { sink, key, value } of this.byCall.get(call) ?? []) {
      const outputs = this.bySink.get(sink) ?? [];
      this.bySink.set(sink, outputs);
      outputs.push({ id: `${this.options.store}/${id}#${index++}`, key, value, timeMs });
    }
    this.byCall.delete(call);
  }

  /** `store` takes a batch for the server's outbox. */
  async deliver(store: (batch: Buffer) => void): Promise<void> {
    const { bySink } = this;
    this.bySink = new Map();
    for (const [sink, outputs] of bySink)
      await (isTransactional(sink) ? writeBatches(sink, outputs, store) : sink.write(outputs));
  }
}

/** How a class's source reads a private field, as it was written or as TypeScript, Babel and esbuild compile it. */
const PRIVATE_ACCESS = /\.#|classPrivateField|__privateGet/;
const privacyByPrototype = new WeakMap<object, boolean>();

/** A copy of an instance with private fields would not work, so such an instance stays itself. */
export function copyOutput(value: unknown): unknown {
  return deepCopy(value, isPrivate);
}

function isPrivate(instance: object): boolean {
  return isOpaque(instance) || hasPrivateFields(Object.getPrototypeOf(instance));
}

/** The language cannot list private fields, so this looks at the source of the class and its ancestors. */
function hasPrivateFields(prototype: object | null): boolean {
  if (prototype === null) return false;
  const has =
    privacyByPrototype.get(prototype) ??
    (PRIVATE_ACCESS.test(String(prototype.constructor)) ||
      hasPrivateFields(Object.getPrototypeOf(prototype)));
  privacyByPrototype.set(prototype, has);
  return has;
}

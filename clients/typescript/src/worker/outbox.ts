import { invalid } from '../errors.js';
import type { Reader } from '../wire/reader.js';
import type { Key } from '../wire/step.js';
import type { WorkerOptions } from './settings.js';
import type { Output, Sink } from './source.js';

export interface Emitted {
  readonly sink: Sink<unknown>;
  readonly key: Key | undefined;
  readonly value: unknown;
}

/** Holds a transaction's outputs, until the server gives them their order and their ids. */
export class Outbox {
  readonly byCall = new Map<number, readonly Emitted[]>();
  private bySink = new Map<Sink<unknown>, Output<unknown>[]>();

  constructor(
    private readonly options: Pick<WorkerOptions<unknown, unknown>, 'store' | 'sink' | 'sideSinks'>,
  ) {}

  /** `side` is undefined for the main sink. */
  sinkFor(side: string | undefined): Sink<unknown> {
    const { sink, sideSinks } = this.options;
    const found = side === undefined ? sink : sideSinks?.[side];
    if (found?.write) return found;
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

  async deliver(): Promise<void> {
    const { bySink } = this;
    this.bySink = new Map();
    for (const [sink, outputs] of bySink) await sink.write(outputs);
  }
}

/** Copies plain data. An instance of another class may have private fields, which no copy has, so it stays itself. */
export function copyOutput(value: unknown, copies?: Map<object, unknown>): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Buffer.isBuffer(value)) return Buffer.from(value);
  if (ArrayBuffer.isView(value) || value instanceof Date) return structuredClone(value);
  if (copies?.has(value)) return copies.get(value);
  const type = Object.getPrototypeOf(value) === null ? Object : value.constructor;
  if (type !== Object && type !== Array && type !== Map && type !== Set) return value;

  const copy =
    type === Object ? { ...value } : type === Array ? [...(value as unknown[])] : Reflect.construct(type, []);
  let known = copies?.set(value, copy);
  const inner = (item: unknown): unknown => {
    if (typeof item !== 'object') return item;
    known ??= new Map([[value, copy]]);
    return copyOutput(item, known);
  };
  if (value instanceof Map) for (const [key, item] of value) copy.set(inner(key), inner(item));
  else if (value instanceof Set) for (const item of value) copy.add(inner(item));
  else for (const name of Object.keys(copy)) copy[name] = inner(copy[name]);
  return copy;
}

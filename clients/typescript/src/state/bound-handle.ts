// A handle with its key filled in: a worker's current key, or none for state that is not keyed.
import type { Key } from '../wire/step.js';

export type Bound<H> = {
  [M in Exclude<keyof H, 'scan' | 'getMany' | 'putMany'>]: H[M] extends (
    key: Key,
    ...rest: infer Rest
  ) => infer R
    ? (...rest: Rest) => R
    : never;
};

type Methods = Record<string, (key: Key, a: unknown, b: unknown, c: unknown) => unknown>;

const METHODS =
  'get getEntry put expect add touch touchAll clear remove append appendAll replace page entries values count'.split(
    ' ',
  );

class BoundHandle {
  constructor(
    readonly handle: Methods,
    readonly key: Key,
  ) {}
}

// One class for all kinds keeps binding, which a worker does for each record, to one small allocation.
for (const method of METHODS) {
  Object.defineProperty(BoundHandle.prototype, method, {
    value(this: BoundHandle, a: unknown, b: unknown, c: unknown): unknown {
      if (!this.handle[method]) throw new TypeError(`This kind of state has no ${method}().`);
      return this.handle[method](this.key, a, b, c);
    },
  });
}

export function bind<H>(handle: H, key: Key): Bound<H> {
  return new BoundHandle(handle as Methods, key) as unknown as Bound<H>;
}

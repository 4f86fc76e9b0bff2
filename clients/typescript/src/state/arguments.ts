// Copies of arguments, for work that goes on after its call has returned. The caller may change the originals.
import { deepCopy, isOpaque } from '../deep-copy.js';
import { invalid } from '../errors.js';
import type { Key, KeyOptions } from '../wire/step.js';

export function copyKey<K extends Key | undefined>(key: K): K {
  return key instanceof Uint8Array ? (Buffer.from(key) as Key as K) : key;
}

export function copyOptions<O extends KeyOptions>(options: O | undefined): O {
  // Adding a field to a spread takes V8 fifty times as long as the spread.
  const copy = { ...options } as O;
  return copy.namespace === undefined ? copy : { ...copy, namespace: copyKey(copy.namespace) };
}

/** Reads at once, but keeps an error for when the value is used, so that it is reported as any other failure. */
export function capture<T>(read: () => T): () => T {
  try {
    const value = read();
    return () => value;
  } catch (thrown) {
    return () => {
      throw thrown;
    };
  }
}

export function copyTerm<T>(term: T): T {
  return deepCopy(term, (instance) => {
    if (!isOpaque(instance)) return false;
    throw invalid(
      `The term holds an instance of ${instance.constructor?.name}, whose private fields cannot be copied. Pass plain data.`,
    );
  });
}

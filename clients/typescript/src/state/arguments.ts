// Copies of arguments, for work that goes on after its call has returned. The caller may change the originals.
import { invalid } from '../errors.js';
import type { Key, KeyOptions } from '../wire/step.js';

export function copyKey<K extends Key | undefined>(key: K): K {
  return key instanceof Uint8Array ? (Buffer.from(key) as Key as K) : key;
}

export function copyOptions<O extends KeyOptions>(options: O | undefined): O {
  return { ...options, namespace: copyKey(options?.namespace) } as O;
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

/** A deep copy. Unlike structuredClone, it keeps classes, Buffers and functions. */
export function copyTerm<T>(term: T, copies?: Map<object, unknown>): T {
  if (typeof term !== 'object' || term === null) return term;
  const known = copies ?? new Map<object, unknown>();
  if (known.has(term)) return known.get(term) as T;
  if (Buffer.isBuffer(term)) return Buffer.from(term) as T;
  if (ArrayBuffer.isView(term) || term instanceof ArrayBuffer || term instanceof RegExp)
    return structuredClone(term);
  const copy = Object.setPrototypeOf(shellOf(term), Object.getPrototypeOf(term));
  known.set(term, copy);
  if (term instanceof Map)
    for (const [key, value] of term) copy.set(copyTerm(key, known), copyTerm(value, known));
  if (term instanceof Set) for (const value of term) copy.add(copyTerm(value, known));
  for (const name of Reflect.ownKeys(term)) {
    const { enumerable, configurable } = Object.getOwnPropertyDescriptor(term, name) ?? {};
    const value = copyTerm(Reflect.get(term, name), known);
    Object.defineProperty(copy, name, { value, enumerable, configurable, writable: true });
  }
  return copy;
}

function shellOf(term: object): object {
  if (Array.isArray(term)) return [];
  if (term instanceof Map) return new Map();
  if (term instanceof Set) return new Set();
  if (term instanceof Date) return new Date(term);
  const type = term.constructor?.name ?? 'Object';
  if (type === 'Object' || Object.getOwnPropertyNames(term).length > 0) return {};
  throw invalid(
    `The term holds an instance of ${type}, whose private fields cannot be copied. Pass plain data.`,
  );
}

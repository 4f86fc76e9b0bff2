/** Decides on an instance of a class. If it returns true, the copy holds that instance itself. */
type IsShared = (instance: object) => boolean;

/** Unlike structuredClone, it keeps classes, Buffers and functions. No copy has an instance's private fields. */
export function deepCopy<T>(value: T, isShared: IsShared, copies?: Map<object, unknown>): T {
  if (typeof value !== 'object' || value === null) return value;
  if (copies?.has(value)) return copies.get(value) as T;
  if (Buffer.isBuffer(value)) return Buffer.from(value) as T;
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer || value instanceof RegExp)
    return structuredClone(value);

  const prototype = Object.getPrototypeOf(value);
  const isPlain = prototype === Object.prototype || prototype === Array.prototype;
  if (!isPlain && prototype !== null && isShared(value)) return value;
  const copy = isPlain ? shallowCopyOf(value) : Object.setPrototypeOf(shellOf(value), prototype);
  // Most values are flat, and need no map.
  let known = copies?.set(value, copy);
  const inner = (item: unknown): unknown => {
    if (typeof item !== 'object') return item;
    known ??= new Map([[value, copy]]);
    return deepCopy(item, isShared, known);
  };
  if (isPlain) {
    for (const name of Object.keys(copy)) copy[name] = inner(copy[name]);
    return copy;
  }
  if (value instanceof Map) for (const [key, item] of value) copy.set(inner(key), inner(item));
  if (value instanceof Set) for (const item of value) copy.add(inner(item));
  for (const name of Reflect.ownKeys(value)) {
    const { enumerable, configurable } = Object.getOwnPropertyDescriptor(value, name) ?? {};
    Object.defineProperty(copy, name, {
      value: inner(Reflect.get(value, name)),
      enumerable,
      configurable,
      writable: true,
    });
  }
  return copy;
}

/** Whether the instance may have state, but has none that a copy can see. */
export function isOpaque(instance: object): boolean {
  const hasContent = [Array, Map, Set, Date].some((type) => instance instanceof type);
  return (
    !hasContent &&
    instance.constructor?.name !== 'Object' &&
    Object.getOwnPropertyNames(instance).length === 0
  );
}

function shallowCopyOf(value: object): object {
  return Array.isArray(value) ? [...value] : { ...value };
}

function shellOf(value: object): object {
  if (Array.isArray(value)) return [];
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  return value instanceof Date ? new Date(value) : {};
}

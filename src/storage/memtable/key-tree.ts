import { createRequire } from 'node:module';
import type { Key } from '../key-value.js';

// Node and vitest disagree on what the default import of this CommonJS package is.
const { default: BTree } = createRequire(import.meta.url)('sorted-btree') as typeof import('sorted-btree');

export type KeyTree<Value> = InstanceType<typeof BTree<Key, Value>>;

export function newKeyTree<Value>(): KeyTree<Value> {
  return new BTree<Key, Value>(undefined, (a, b) => (a < b ? -1 : a === b ? 0 : 1));
}

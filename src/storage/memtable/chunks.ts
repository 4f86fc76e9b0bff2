// The memory of hash tables. Released chunks are reused: fresh memory costs a page fault for each 4 KiB, and the
// garbage collector frees an old chunk only after as much again has been allocated.

import { MIB } from '../../base/limits.js';
import { Block } from '../../base/slices/block.js';

/** A larger value gets a chunk of its own. */
export const CHUNK_BYTES = MIB;

/** By size. They are held weakly, so that those which nobody asks for go back to the system. */
const spare = new Map<number, WeakRef<Block[]>>();

export function newChunk(sizeBytes: number): Block {
  return spare.get(sizeBytes)?.deref()?.pop() ?? Block.allocate(sizeBytes);
}

export function recycle(chunk: Block): void {
  const sizeBytes = chunk.bytes.length;
  const isUsualSize = sizeBytes <= CHUNK_BYTES && (sizeBytes & (sizeBytes - 1)) === 0;
  if (isUsualSize && !spare.get(sizeBytes)?.deref()?.push(chunk)) spare.set(sizeBytes, new WeakRef([chunk]));
}

// The memory of hash tables. Released chunks are reused: fresh memory costs a page fault for each 4 KiB, and the
// garbage collector frees an old chunk only after as much again has been allocated.
import { Block } from '../../base/slice.js';

/** An offset is a chunk's number, then this many bits of position in it. A larger value gets its own chunk. */
export const CHUNK_BITS = 20;
export const CHUNK_BYTES = 1 << CHUNK_BITS;

/** By size. They are held weakly, so that those which nobody asks for go back to the system. */
const spare = new Map<number, WeakRef<Block[]>>();

export function newChunk(sizeBytes: number): Block {
  return spare.get(sizeBytes)?.deref()?.pop() ?? new Block(Buffer.allocUnsafeSlow(sizeBytes).buffer);
}

export function recycle(chunk: Block): void {
  const sizeBytes = chunk.bytes.length;
  const isUsualSize = sizeBytes <= CHUNK_BYTES && (sizeBytes & (sizeBytes - 1)) === 0;
  if (isUsualSize && !spare.get(sizeBytes)?.deref()?.push(chunk)) spare.set(sizeBytes, new WeakRef([chunk]));
}

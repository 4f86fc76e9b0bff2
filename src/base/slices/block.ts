// Memory that is addressed by offsets. Each operation handles several short byte strings, and making a Buffer for
// one, or calling native code to copy it, takes longer than the copy itself.
import { KIB } from '../limits.js';

/** Up to this length, copying in a loop is faster than a native call. */
const SHORT_BYTES = 160;
const POOL_BYTES = 64 * KIB;
/** A larger stretch that does not fit the pool's block gets a block of its own. */
export const MAX_POOLED_BYTES = POOL_BYTES / 4;

/** A stretch of memory, with the views through which it is read and written. */
export class Block {
  readonly bytes: Buffer;
  readonly numbers: DataView;

  /** The memory is not initialised. */
  static allocate(sizeBytes: number): Block {
    return new Block(Buffer.allocUnsafeSlow(sizeBytes).buffer);
  }

  constructor(readonly memory: ArrayBufferLike) {
    this.bytes = Buffer.from(memory);
    this.numbers = new DataView(memory);
  }
}

/** Hands out short stretches of shared blocks, as `Buffer.allocUnsafe` does. A block lives while any of them does. */
class Pool {
  private shared = Block.allocate(POOL_BYTES);
  private usedBytes = 0;
  /** The block of the stretch that was taken last. */
  block = this.shared;

  /** Returns where the stretch starts in `block`. A size from a damaged record must not make stretches overlap. */
  take(sizeBytes: number): number {
    const start = this.usedBytes;
    if (!(sizeBytes >= 0)) throw new RangeError('a field has no valid length');
    if (start + sizeBytes > POOL_BYTES) return this.takeFromNewBlock(sizeBytes);
    this.usedBytes = start + sizeBytes;
    if (this.block !== this.shared) this.block = this.shared;
    return start;
  }

  private takeFromNewBlock(sizeBytes: number): number {
    const isLarge = sizeBytes > MAX_POOLED_BYTES;
    this.block = Block.allocate(isLarge ? sizeBytes : POOL_BYTES);
    if (isLarge) return 0;
    this.shared = this.block;
    this.usedBytes = sizeBytes;
    return 0;
  }
}

export const pool = new Pool();

/** The two stretches must be apart, or the same. */
export function copyBytes(from: Block, fromAt: number, to: Block, toAt: number, length: number): void {
  if (length < 8) for (let i = 0; i < length; i++) to.bytes[toAt + i] = from.bytes[fromAt + i] as number;
  else if (length > SHORT_BYTES || !copyDoubles(from.numbers, fromAt, to.numbers, toAt, length))
    to.bytes.set(new Uint8Array(from.memory, fromAt, length), toAt);
}

/**
 * Copies eight bytes at a time, of which the last eight may overlap those before. It gives up, and returns false, at
 * bytes that read as NaN: that is the only double whose bits JavaScript may change.
 */
function copyDoubles(from: DataView, fromAt: number, to: DataView, toAt: number, length: number): boolean {
  const last = length - 8;
  for (let i = 0; ; i += 16) {
    const firstAt = Math.min(i, last);
    const secondAt = Math.min(i + 8, last);
    const first = from.getFloat64(fromAt + firstAt, true);
    const second = from.getFloat64(fromAt + secondAt, true);
    if (Number.isNaN(first) || Number.isNaN(second)) return false;
    to.setFloat64(toAt + firstAt, first, true);
    to.setFloat64(toAt + secondAt, second, true);
    if (secondAt === last) return true;
  }
}

/** Returns how many of the first `length` bytes the two stretches have in common. */
export function commonBytes(a: Block, aAt: number, b: Block, bAt: number, length: number): number {
  const ours = a.numbers;
  const theirs = b.numbers;
  if (length < 4) {
    let at = 0;
    while (at < length && ours.getUint8(aAt + at) === theirs.getUint8(bAt + at)) at++;
    return at;
  }
  // Four bytes at a time. The last four may overlap those before.
  for (let at = 0, last = length - 4; ; at = Math.min(at + 4, last)) {
    const difference = ours.getInt32(aAt + at) ^ theirs.getInt32(bAt + at);
    if (difference !== 0) return at + (Math.clz32(difference) >> 3);
    if (at === last) return length;
  }
}

/** Few enough that V8 keeps the array on its heap, where it is cheap to make. */
const FIRST_CAPACITY = 16;

/** A list of offsets. An Array of millions would take twice the memory, and make the heap grow by more. */
export class OffsetList {
  private items = new Int32Array(FIRST_CAPACITY);
  /** Lowering it drops the last offsets. */
  length = 0;

  push(offset: number): void {
    if (this.length === this.items.length) {
      const grown = new Int32Array(2 * this.length);
      grown.set(this.items);
      this.items = grown;
    }
    this.items[this.length++] = offset;
  }

  at(index: number): number {
    return this.items[index] as number;
  }

  /** Later pushes do not change the result, unless `length` was lowered. */
  part(start: number, end = this.length): Int32Array {
    return this.items.subarray(start, Math.min(end, this.length));
  }
}

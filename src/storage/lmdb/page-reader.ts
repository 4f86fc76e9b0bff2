import type { FileHandle } from 'node:fs/promises';
import { MIB } from '../../base/limits.js';
import { damagedDataFile } from './lmdb-file.js';
import { KIND, META, META_PAGES, OVERFLOW, PAGE, uint64 } from './lmdb-internals.js';

const READ_BYTES = MIB;
/** Pages that were freed before they were ever written lie past the file's end. One commit makes no more. */
const MAX_UNWRITTEN_PAGES = 1 << 18;

export function overwrittenPage(page: Buffer): Error {
  return damagedDataFile(`page ${uint64(page, PAGE.number)} is overwritten`);
}

/** Reads a data file's pages without LMDB, and makes sure that none has two uses. */
export class PageReader {
  readonly pageBytes: number;
  readonly pageCount: number;
  private readonly commit: number;
  private readonly isTaken: Uint8Array;
  /** For each page of the current call of `each`, its index in that call's list. */
  private readonly indexOfPage: Uint32Array;
  private window = Buffer.allocUnsafe(0);

  constructor(
    private readonly handle: FileHandle,
    meta: Buffer,
    fileBytes: number,
  ) {
    this.pageBytes = meta.readUInt32LE(META.pageBytes);
    this.commit = uint64(meta, META.commit);
    const claimedPages = uint64(meta, META.lastPage) + 1;
    this.pageCount = Math.min(Math.floor(fileBytes / this.pageBytes), claimedPages);
    if (this.pageCount < META_PAGES || claimedPages > this.pageCount + MAX_UNWRITTEN_PAGES)
      throw damagedDataFile('it is cut short');
    this.isTaken = new Uint8Array(claimedPages).fill(1, 0, META_PAGES);
    this.indexOfPage = new Uint32Array(this.pageCount);
  }

  /** Marks pages as in use, and returns the first. A sound file uses no page twice, which also bounds a walk. */
  take(first: number, count = 1): number {
    if (first + count > this.pageCount) throw damagedDataFile(`it ends before page ${first + count - 1}`);
    this.noteFree(first, count);
    return first;
  }

  noteFree(first: number, count: number): void {
    // It counts from 0, since adding 1 to a damaged page number beyond 2^53 gives the same number.
    for (let index = 0; index < count; index++) {
      const page = first + index;
      if (this.isTaken[page] !== 0) throw damagedDataFile(`page ${page} is used twice, or does not exist`);
      this.isTaken[page] = 1;
    }
  }

  /** Visits taken pages in file order. `spans` gives the length in pages of each, if that is not 1. */
  async each(
    numbers: readonly number[],
    kind: number,
    visit: (page: Buffer, index: number) => void,
    spans?: readonly number[],
  ): Promise<void> {
    const { pageBytes, indexOfPage } = this;
    for (const [index, number] of numbers.entries()) indexOfPage[number] = index;
    const spanOf = (number: number): number => spans?.[indexOfPage[number] as number] ?? 1;
    const sorted = Float64Array.from(numbers).sort();
    for (let start = 0, end = 0; start < sorted.length; start = end) {
      const first = sorted[start] as number;
      while ((sorted[end] ?? Infinity) < first + READ_BYTES / pageBytes) end++;
      const last = sorted[end - 1] as number;
      const bytes = await this.read(first, last + spanOf(last) - first);
      for (const number of sorted.subarray(start, end)) {
        const page = bytes.subarray(
          (number - first) * pageBytes,
          (number + spanOf(number) - first) * pageBytes,
        );
        const isSound =
          uint64(page, PAGE.number) === number &&
          uint64(page, PAGE.commit) <= this.commit &&
          (page.readUInt16LE(PAGE.flags) & KIND.mask) === kind &&
          (!spans || page.readUInt32LE(OVERFLOW.pagesInPage) === spanOf(number));
        if (!isSound) throw damagedDataFile(`page ${number} is overwritten`);
        visit(page, indexOfPage[number] as number);
      }
    }
  }

  private async read(first: number, count: number): Promise<Buffer> {
    const sizeBytes = count * this.pageBytes;
    if (this.window.length < sizeBytes) this.window = Buffer.allocUnsafe(sizeBytes);
    const { bytesRead } = await this.handle.read(this.window, 0, sizeBytes, first * this.pageBytes);
    if (bytesRead < sizeBytes) throw damagedDataFile('it is cut short');
    return this.window;
  }
}

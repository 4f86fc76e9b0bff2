// LMDB trusts its file: a page that is missing or overwritten kills the process that maps it. So the
// file's structure is checked with ordinary reads first.
import { type FileHandle, open } from 'node:fs/promises';
import { join } from 'node:path';
import { EbbError } from '../../base/errors.js';
import { KIB, MIB } from '../../base/limits.js';
import { DATA_FILE } from './lmdb-file.js';
import { KIND, META, META_PAGES, NODE, PAGE, TREE } from './lmdb-internals.js';

/** Where a meta page describes the tree of free pages, and the tree of data. */
const TREES = [48, META.dataTree] as const;
/** What a leaf holds in place of a big value. */
const OVERFLOW = { first: 0, pages: 16, bytes: 24 } as const;

const MAGIC = 0xbeefc0de;
const DATA_VERSION = 2;
const PAGE_SIZES = [4, 8, 16, 32, 64].map((size) => size * KIB);
const READ_BYTES = MIB;

/** Reads every page in use once, in file order. LMDB has no checksums, so changed bytes inside a value pass. */
export async function checkDataFile(directory: string): Promise<void> {
  const handle = await open(join(directory, DATA_FILE), 'r').catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' ? damaged('it is missing') : error;
  });
  try {
    const meta = await newestMeta(handle);
    const walk = new TreeWalk(handle, meta, (await handle.stat()).size);
    for (const tree of TREES) await walk.check(meta.subarray(tree));
  } finally {
    await handle.close();
  }
}

function damaged(how: string): EbbError {
  return new EbbError(
    'CORRUPT_STORE',
    `The data file ${DATA_FILE} is damaged: ${how}. Restore the store from a snapshot, or drop it.`,
  );
}

async function newestMeta(handle: FileHandle): Promise<Buffer> {
  const readMeta = async (position: number): Promise<Buffer> => {
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(META.bytes), 0, META.bytes, position);
    const isSound =
      bytesRead === META.bytes &&
      (buffer.readUInt16LE(PAGE.flags) & KIND.mask) === KIND.meta &&
      buffer.readUInt32LE(META.magic) === MAGIC &&
      buffer.readUInt16LE(META.version) === DATA_VERSION &&
      PAGE_SIZES.includes(buffer.readUInt32LE(META.pageBytes)) &&
      (position === 0 || buffer.readUInt32LE(META.pageBytes) === position);
    if (isSound) return buffer;
    throw damaged('its header is cut short or overwritten');
  };
  const first = await readMeta(0);
  const second = await readMeta(first.readUInt32LE(META.pageBytes));
  return uint64(second, META.commit) > uint64(first, META.commit) ? second : first;
}

class TreeWalk {
  private readonly pageBytes: number;
  /** The last page may lie past the file's end, if it was freed before it was ever written. */
  private readonly pageCount: number;
  private readonly commit: number;
  private readonly isTaken: Uint8Array;
  private readonly window = Buffer.allocUnsafe(READ_BYTES);

  constructor(
    private readonly handle: FileHandle,
    meta: Buffer,
    fileBytes: number,
  ) {
    this.pageBytes = meta.readUInt32LE(META.pageBytes);
    this.pageCount = Math.min(Math.floor(fileBytes / this.pageBytes), uint64(meta, META.lastPage) + 1);
    this.commit = uint64(meta, META.commit);
    if (this.pageCount < META_PAGES) throw damaged('it is cut short');
    this.isTaken = new Uint8Array(this.pageCount).fill(1, 0, META_PAGES);
  }

  async check(tree: Buffer): Promise<void> {
    const depth = tree.readUInt16LE(TREE.depth);
    const isEmpty = tree.readBigInt64LE(TREE.root) === -1n;
    let level = isEmpty ? [] : [this.take(uint64(tree, TREE.root))];
    for (let height = depth; height > 1 && level.length > 0; height--) {
      const children: number[] = [];
      await this.eachPage(level, KIND.branch, (page) =>
        eachNode(page, (node) => children.push(this.take(page.readUIntLE(node, 6)))),
      );
      level = children;
    }
    let entries = 0;
    const overflows: number[] = [];
    await this.eachPage(level, KIND.leaf, (page) =>
      eachNode(page, (node, valueAt) => {
        entries++;
        this.checkValue(page, node, valueAt, overflows);
      }),
    );
    await this.eachPage(overflows, KIND.overflow, () => {});
    if (entries !== uint64(tree, TREE.entries)) throw damaged('it does not hold as many records as it says');
  }

  private checkValue(page: Buffer, node: number, valueAt: number, overflows: number[]): void {
    const flags = page.readUInt16LE(node + NODE.flags);
    const valueBytes = page.readUInt32LE(node);
    const isBig = flags === NODE.isBig;
    if ((flags !== 0 && !isBig) || valueAt + (isBig ? OVERFLOW.bytes : valueBytes) > page.length) {
      throw overwritten(page);
    }
    if (!isBig) return;
    const pages = uint64(page, valueAt + OVERFLOW.pages);
    if (PAGE.headerBytes + valueBytes > pages * this.pageBytes) throw overwritten(page);
    overflows.push(this.take(uint64(page, valueAt + OVERFLOW.first), pages));
  }

  /** Marks pages as used, and returns the first. A sound file uses no page twice, which bounds the walk. */
  private take(first: number, count = 1): number {
    if (first + count > this.pageCount) throw damaged(`it ends before page ${first + count - 1}`);
    for (let page = first; page < first + count; page++) {
      if (this.isTaken[page]) throw damaged(`page ${page} is used twice`);
      this.isTaken[page] = 1;
    }
    return first;
  }

  private async eachPage(numbers: number[], kind: number, visit: (page: Buffer) => void): Promise<void> {
    const { pageBytes, window } = this;
    const sorted = Float64Array.from(numbers).sort();
    for (let start = 0, end = 0; start < sorted.length; start = end) {
      const first = sorted[start] as number;
      while ((sorted[end] ?? Infinity) < first + READ_BYTES / pageBytes) end++;
      const sizeBytes = ((sorted[end - 1] as number) - first + 1) * pageBytes;
      const { bytesRead } = await this.handle.read(window, 0, sizeBytes, first * pageBytes);
      if (bytesRead < sizeBytes) throw damaged('it is cut short');
      for (const number of sorted.subarray(start, end)) {
        const page = window.subarray((number - first) * pageBytes, (number - first + 1) * pageBytes);
        const isSound =
          uint64(page, PAGE.number) === number &&
          uint64(page, PAGE.commit) <= this.commit &&
          (page.readUInt16LE(PAGE.flags) & KIND.mask) === kind;
        if (!isSound) throw damaged(`page ${number} is overwritten`);
        visit(page);
      }
    }
  }
}

/** Calls `visit` with the offset of each node in the page, and the offset at which the node's key ends. */
function eachNode(page: Buffer, visit: (node: number, valueAt: number) => void): void {
  const pointersEnd = PAGE.headerBytes + page.readUInt16LE(PAGE.pointerBytes);
  const nodesStart = PAGE.headerBytes + page.readUInt16LE(PAGE.nodesStart);
  if (pointersEnd === PAGE.headerBytes || pointersEnd > nodesStart || nodesStart >= page.length) {
    throw overwritten(page);
  }
  for (let pointer = PAGE.headerBytes; pointer < pointersEnd; pointer += 2) {
    const node = PAGE.headerBytes + page.readUInt16LE(pointer);
    if (node < nodesStart || node + NODE.headerBytes > page.length) throw overwritten(page);
    const valueAt = node + NODE.headerBytes + page.readUInt16LE(node + NODE.keyBytes);
    if (valueAt > page.length) throw overwritten(page);
    visit(node, valueAt);
  }
}

function overwritten(page: Buffer): EbbError {
  return damaged(`page ${uint64(page, PAGE.number)} is overwritten`);
}

function uint64(bytes: Buffer, offset: number): number {
  return bytes.readUInt32LE(offset) + bytes.readUInt32LE(offset + 4) * 2 ** 32;
}

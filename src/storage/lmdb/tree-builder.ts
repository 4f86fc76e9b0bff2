// Writes LMDB's tree bottom up from keys that come in order. That takes a tenth of the time of putting them
// one by one, which would dominate a restore, and so a hand-over.

import { type FileHandle, open } from 'node:fs/promises';
import { join } from 'node:path';
import { ByteReader, ByteWriter, NO_BYTES } from '../../base/bytes.js';
import { MIB } from '../../base/limits.js';
import type { SortedRun } from '../key-value.js';
import { DATA_FILE } from './lmdb-file.js';
import { KIND, META, META_PAGES, NODE, PAGE, TREE } from './lmdb-internals.js';

/**
 * These limits ensure that a branch has several children, and that no value needs overflow pages. The caller
 * stores larger records with ordinary puts.
 */
const MAX_KEY_BYTES = 400;
const MAX_RECORD_BYTES = 1900;
const POINTER_BYTES = 2;
const PAGE_NUMBER_BYTES = 6;
/** Bounds the outlines, which hold each leaf's first key in memory until `finish`. */
const MAX_OUTLINE_BYTES = 48 * MIB;
/** Regular syncs leave little for the last one, which would otherwise delay the restore and every journal. */
const SYNC_EVERY_BYTES = 8 * MIB;

/** A page that is being filled: pointers from the front, and nodes from the back. */
class Page {
  readonly bytes: Buffer;
  private readonly view: DataView;
  count = 0;
  private nodesStart: number;

  constructor(sizeBytes: number) {
    this.bytes = Buffer.alloc(sizeBytes);
    this.view = new DataView(this.bytes.buffer);
    this.nodesStart = sizeBytes;
  }

  clear(): void {
    this.bytes.fill(0);
    this.count = 0;
    this.nodesStart = this.bytes.length;
  }

  hasRoomFor(contentBytes: number): boolean {
    return PAGE.headerBytes + POINTER_BYTES * (this.count + 1) + nodeBytes(contentBytes) <= this.nodesStart;
  }

  /**
   * Adds a node, and returns the offset at which its key ends. `number` is the value's length in a leaf, and
   * the child's page number in a branch.
   */
  add(key: Buffer, keyBytes: number, valueBytes: number, number: number): number {
    const { bytes, view } = this;
    this.nodesStart -= nodeBytes(keyBytes + valueBytes);
    view.setUint16(PAGE.headerBytes + POINTER_BYTES * this.count++, this.nodesStart - PAGE.headerBytes, true);
    view.setUint32(this.nodesStart, number, true);
    view.setUint16(this.nodesStart + NODE.keyBytes, keyBytes, true);
    const keyAt = this.nodesStart + NODE.headerBytes;
    for (let i = 0; i < keyBytes; i++) bytes[keyAt + i] = key[i] as number;
    return keyAt + keyBytes;
  }

  finish(kind: number, number: number): Buffer {
    const { bytes } = this;
    bytes.writeUIntLE(number, PAGE.number, PAGE_NUMBER_BYTES);
    bytes.writeUInt16LE(kind, PAGE.flags);
    bytes.writeUInt16LE(POINTER_BYTES * this.count, PAGE.pointerBytes);
    bytes.writeUInt16LE(this.nodesStart - PAGE.headerBytes, PAGE.nodesStart);
    return bytes;
  }
}

/** Keys in ascending order, all of them above those of the builder's earlier runs. */
class LeafRun implements SortedRun {
  /** The first key and the page number of each finished leaf. */
  readonly outline = new ByteWriter();
  count = 0;
  private readonly leaf: Page;
  private readonly lastKey = Buffer.allocUnsafe(MAX_KEY_BYTES);
  private lastKeyBytes = 0;

  constructor(private readonly builder: TreeBuilder) {
    this.leaf = new Page(builder.pageBytes);
  }

  get target(): Buffer {
    return this.leaf.bytes;
  }

  add(key: Buffer, keyBytes: number, valueBytes: number): number {
    if (
      keyBytes > MAX_KEY_BYTES ||
      keyBytes + valueBytes > MAX_RECORD_BYTES ||
      !this.advanceTo(key, keyBytes)
    )
      return -1;
    if (!this.leaf.hasRoomFor(keyBytes + valueBytes)) this.endLeaf();
    if (this.leaf.count === 0) this.outline.uint32(keyBytes).range(key, 0, keyBytes);
    this.count++;
    return this.leaf.add(key, keyBytes, valueBytes, valueBytes);
  }

  endLeaf(): void {
    if (this.leaf.count > 0) this.outline.uint32(this.builder.emit(this.leaf, KIND.leaf));
    this.leaf.clear();
  }

  private advanceTo(key: Buffer, keyBytes: number): boolean {
    const { lastKey, lastKeyBytes } = this;
    let same = 0;
    while (same < keyBytes && same < lastKeyBytes && key[same] === lastKey[same]) same++;
    if (same === keyBytes || (same < lastKeyBytes && (key[same] as number) < (lastKey[same] as number)))
      return false;
    for (let i = same; i < keyBytes; i++) lastKey[i] = key[i] as number;
    this.lastKeyBytes = keyBytes;
    return true;
  }
}

/** Fills a data file that LMDB has created and closed, and that is still empty. */
export class TreeBuilder {
  readonly pageBytes: number;
  private readonly runs: LeafRun[] = [];
  private unwritten = new ByteWriter();
  private pageCount = META_PAGES;
  private writing: Promise<unknown> = Promise.resolve();
  private syncing: Promise<unknown> = Promise.resolve();
  private unsyncedBytes = 0;

  static async open(directory: string): Promise<TreeBuilder> {
    const file = await open(join(directory, DATA_FILE), 'r+');
    try {
      const { buffer } = await file.read(Buffer.alloc(META.bytes), 0, META.bytes, 0);
      return new TreeBuilder(file, buffer);
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  private constructor(
    private readonly file: FileHandle,
    private readonly meta: Buffer,
  ) {
    this.pageBytes = meta.readUInt32LE(META.pageBytes);
  }

  /** Whether the outlines have reached their memory bound, so that the caller should finish the tree soon. */
  get isFull(): boolean {
    return this.runs.reduce((sum, run) => sum + run.outline.length, 0) > MAX_OUTLINE_BYTES;
  }

  addRun(): SortedRun {
    const run = new LeafRun(this);
    this.runs.push(run);
    return run;
  }

  /** Queues a finished page for writing, and returns its page number. */
  emit(page: Page, kind: number): number {
    this.unwritten.raw(page.finish(kind, this.pageCount));
    return this.pageCount++;
  }

  /** Once `minBytes` of finished pages are queued, waits for the previous write and starts to write them. */
  async spill(minBytes = MIB): Promise<void> {
    if (this.unwritten.length < minBytes) return;
    await this.writing;
    if (this.unsyncedBytes >= SYNC_EVERY_BYTES) this.syncMeanwhile();
    this.unsyncedBytes += this.unwritten.length;
    this.writing = this.writeAt(
      this.unwritten.finish(),
      this.pageCount * this.pageBytes - this.unwritten.length,
    );
    this.unwritten = new ByteWriter(1.25 * MIB);
    // The next `spill` or `finish` throws the failure.
    this.writing.catch(() => {});
  }

  /** Writes the branches and meta pages, and closes the file. The caller syncs it after adding the rest. */
  async finish(): Promise<void> {
    for (const run of this.runs) run.endLeaf();
    const leafPages = this.pageCount - META_PAGES;
    if (leafPages > 0) {
      let level = Buffer.concat(this.runs.map(({ outline }) => outline.finish()));
      let depth = 1;
      for (let pages = leafPages; pages > 1; depth++) {
        const before = this.pageCount;
        level = this.branchesOver(level, pages);
        pages = this.pageCount - before;
      }
      await this.spill(0);
      await Promise.all([this.writing, this.syncing]);
      await this.writeMeta(depth, leafPages);
    }
    await this.close();
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.writing, this.syncing]);
    await this.file.close();
  }

  private syncMeanwhile(): void {
    this.unsyncedBytes = 0;
    this.syncing = this.syncing.then(() => this.file.datasync());
    // `finish` must throw this failure, since a later sync would not report it again.
    this.syncing.catch(() => {});
  }

  /** Writes one level of branches over the outline of `count` children. Returns the new level's outline. */
  private branchesOver(children: Buffer, count: number): Buffer<ArrayBuffer> {
    const outline = new ByteWriter();
    const reader = new ByteReader(children);
    let branch: Page | undefined;
    for (let left = count; left > 0; left--) {
      const [key, child] = [reader.bytes(), reader.uint32()];
      // A branch needs two children, so the last child must never start a new branch.
      const roomBytes = left === 2 ? 2 * (MAX_KEY_BYTES + NODE.headerBytes + POINTER_BYTES) : key.length;
      if (branch?.hasRoomFor(roomBytes)) {
        branch.add(key, key.length, 0, child);
        continue;
      }
      if (branch) outline.uint32(this.emit(branch, KIND.branch));
      branch = new Page(this.pageBytes);
      outline.bytes(key);
      // A branch's first key is stored in its parent, and is empty in the branch itself.
      branch.add(NO_BYTES, 0, 0, child);
    }
    return Buffer.from(outline.uint32(this.emit(branch as Page, KIND.branch)).finish());
  }

  /** Writes both meta pages as commit 0, which is the commit number that the built pages carry. */
  private async writeMeta(depth: number, leafPages: number): Promise<void> {
    const { meta, pageCount } = this;
    const set = (at: number, value: number): unknown => meta.writeBigUInt64LE(BigInt(value), at);
    meta.writeUInt16LE(depth, META.dataTree + TREE.depth);
    set(META.dataTree + TREE.leafPages, leafPages);
    set(META.dataTree + TREE.branchPages, pageCount - META_PAGES - leafPages);
    set(
      META.dataTree + TREE.entries,
      this.runs.reduce((sum, run) => sum + run.count, 0),
    );
    set(META.dataTree + TREE.root, pageCount - 1);
    set(META.lastPage, pageCount - 1);
    for (let page = 0; page < META_PAGES; page++) {
      set(PAGE.number, page);
      await this.writeAt(meta, page * this.pageBytes);
    }
  }

  private async writeAt(bytes: Buffer, position: number): Promise<void> {
    for (let done = 0; done < bytes.length; ) {
      done += (await this.file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
    }
  }
}

/** Nodes start at even offsets. */
function nodeBytes(contentBytes: number): number {
  return (NODE.headerBytes + contentBytes + 1) & ~1;
}

// Checks one B-tree of a data file, level by level, so that each level is read in file order.

import { sliceOfLatin1, viewOf } from '../../base/bytes.js';
import { Slice } from '../../base/slices/slice.js';
import { damagedDataFile } from './lmdb-file.js';
import { KIND, NODE, OVERFLOW, PAGE, TREE, uint64 } from './lmdb-internals.js';
import { overwrittenPage, type PageReader } from './page-reader.js';

const PAGE_NUMBER_BYTES = 6;

export interface TreeRules {
  /** Negative if the first key sorts before the second, and 0 if they are equal. */
  compare(a: Slice, b: Slice): number;
  isSound(key: Slice, value: Slice): boolean;
}

/** The pages of one level, in key order. Each page's keys are at least its own bound, and below the next page's. */
interface Level {
  readonly pages: number[];
  /** In Latin-1, since a string is far smaller than a Buffer. The first page has none. */
  readonly bounds: (string | undefined)[];
}

interface BigValue {
  readonly key: string;
  readonly first: number;
  readonly span: number;
  readonly sizeBytes: number;
}

export async function walkTree(pages: PageReader, tree: Buffer, rules: TreeRules): Promise<void> {
  const isEmpty = tree.readBigInt64LE(TREE.root) === -1n;
  const depth = tree.readUInt16LE(TREE.depth);
  let level: Level = { pages: isEmpty ? [] : [pages.take(uint64(tree, TREE.root))], bounds: [undefined] };
  for (let height = depth; height > 1 && level.pages.length > 0; height--)
    level = await levelBelow(pages, level, rules);

  let entries = 0;
  const bigValues: BigValue[] = [];
  await pages.each(level.pages, KIND.leaf, (page, index) => {
    const bytes = Slice.of(page);
    eachNode(page, level, index, rules, (view, node, key) => {
      const valueAt = node + NODE.headerBytes + key.length;
      entries++;
      const flags = view.getUint16(node + NODE.flags, true);
      const sizeBytes = view.getUint32(node, true);
      if (flags === NODE.isBig) {
        const span = uint64(page, valueAt + OVERFLOW.pages);
        if (PAGE.headerBytes + sizeBytes > span * pages.pageBytes) throw overwrittenPage(page);
        const first = pages.take(uint64(page, valueAt + OVERFLOW.first), span);
        bigValues.push({ key: key.latin1(), first, span, sizeBytes });
        return OVERFLOW.bytes;
      }
      const isSound =
        flags === 0 &&
        valueAt + sizeBytes <= page.length &&
        rules.isSound(key, bytes.from(valueAt).upTo(sizeBytes));
      if (!isSound) throw overwrittenPage(page);
      return sizeBytes;
    });
  });
  await checkBigValues(pages, bigValues, rules);

  const statedPages = [TREE.branchPages, TREE.leafPages, TREE.overflowPages].map((at) => uint64(tree, at));
  if (
    entries !== uint64(tree, TREE.entries) ||
    isEmpty !== (depth === 0) ||
    Math.max(...statedPages) > pages.pageCount
  )
    throw damagedDataFile('it does not hold what its header says');
}

async function levelBelow(pages: PageReader, level: Level, rules: TreeRules): Promise<Level> {
  const parts = new Array<Level>(level.pages.length);
  await pages.each(level.pages, KIND.branch, (page, index) => {
    const part: Level = { pages: [], bounds: [] };
    parts[index] = part;
    eachNode(page, level, index, rules, (_view, node, key) => {
      part.bounds.push(part.pages.length === 0 ? level.bounds[index] : key.latin1());
      part.pages.push(pages.take(page.readUIntLE(node, PAGE_NUMBER_BYTES)));
      return 0;
    });
  });
  return { pages: parts.flatMap((part) => part.pages), bounds: parts.flatMap((part) => part.bounds) };
}

function checkBigValues(pages: PageReader, values: readonly BigValue[], rules: TreeRules): Promise<void> {
  const visit = (page: Buffer, index: number): void => {
    const { key, sizeBytes } = values[index] as BigValue;
    const value = page.subarray(PAGE.headerBytes, PAGE.headerBytes + sizeBytes);
    if (!rules.isSound(sliceOfLatin1(key), Slice.of(value))) throw overwrittenPage(page);
  };
  const [firsts, spans] = [values.map(({ first }) => first), values.map(({ span }) => span)];
  return pages.each(firsts, KIND.overflow, visit, spans);
}

/**
 * Checks that the page's nodes fill their part of it exactly, and that their keys ascend within the page's
 * bounds. `visit` returns the number of bytes that follow the node's key.
 */
function eachNode(
  page: Buffer,
  { bounds }: Level,
  index: number,
  { compare }: TreeRules,
  visit: (view: DataView, node: number, key: Slice) => number,
): void {
  const view = viewOf(page);
  const bytes = Slice.of(page);
  const pointersEnd = PAGE.headerBytes + view.getUint16(PAGE.pointerBytes, true);
  const nodesStart = PAGE.headerBytes + view.getUint16(PAGE.nodesStart, true);
  if (pointersEnd === PAGE.headerBytes || pointersEnd % 2 !== 0 || pointersEnd > nodesStart)
    throw overwrittenPage(page);
  const [low, high] = [bounds[index], bounds[index + 1]].map((key) =>
    key === undefined ? key : sliceOfLatin1(key),
  );
  // A branch's first key is never compared.
  const firstCompared = PAGE.headerBytes + (view.getUint16(PAGE.flags, true) & KIND.branch ? 2 : 0);
  let nodeBytes = 0;
  let last: Slice | undefined;
  for (let pointer = PAGE.headerBytes; pointer < pointersEnd; pointer += 2) {
    const node = PAGE.headerBytes + view.getUint16(pointer, true);
    const keyAt = node + NODE.headerBytes;
    const keyEnd = keyAt + view.getUint16(node + NODE.keyBytes, true);
    if (node < nodesStart || keyEnd > page.length) throw overwrittenPage(page);
    const key = bytes.upTo(keyEnd).from(keyAt);
    const isInOrder = last
      ? compare(last, key) < 0
      : pointer < firstCompared || !low || compare(low, key) <= 0;
    if (!isInOrder) throw overwrittenPage(page);
    // Nodes start at even offsets.
    nodeBytes += (keyEnd - node + visit(view, node, key) + 1) & ~1;
    if (pointer >= firstCompared) last = key;
  }
  const isBelowNext = !high || !last || compare(last, high) < 0;
  if (!isBelowNext || nodesStart + nodeBytes !== page.length) throw overwrittenPage(page);
}

// What the page's tables share: the partitions of a job make one row, and rows are sorted and paged.
import { count } from '../../host/findings/wording.js';
import type { RowHead, TableView } from './view.js';

const PAGE_ROWS = 100;
/** A job's stores are named `JOB-0`, `JOB-1` and so on. */
const PARTITION = /^(.+)-\d+$/;

const collator = new Intl.Collator('en', { numeric: true });
const ratio = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });

/** The items of one row: one, or one from each of a job's partitions. */
export type Items<Item> = readonly [Item, ...Item[]];

export interface TableSpec<Item, Cells> {
  readonly storeOf: (item: Item) => string;
  /** The name of the state or the input, if a store has several rows. */
  readonly partOf?: (item: Item) => string;
  /** What a job's partitions are compared by. */
  readonly weightOf: (item: Item) => number;
  readonly cellsOf: (items: Items<Item>) => Cells;
  readonly sortKeys: { readonly [Column in keyof Cells]?: (items: Items<Item>) => number | string };
}

export interface TableQuestion {
  /** A column, with a leading `-` for descending order. Anything else sorts by the store's name. */
  readonly sort: string;
  /** Counted from 1. */
  readonly page: number;
  /** The ids of the rows whose partitions are listed. */
  readonly expanded: readonly string[];
}

export function sumOf<Item>(items: readonly Item[], amountOf: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + amountOf(item), 0);
}

export function maxBy<Item>(items: Items<Item>, amountOf: (item: Item) => number): Item {
  return items.reduce((most, item) => (amountOf(item) > amountOf(most) ? item : most));
}

/** Puts `orders-2` before `orders-10`. */
export function compareNames(a: string, b: string): number {
  return collator.compare(a, b);
}

/** `items` must be in the order of their stores' names, which also breaks ties. */
export function tableOf<Item, Cells>(
  spec: TableSpec<Item, Cells>,
  items: readonly Item[],
  { sort, page, expanded }: TableQuestion,
): TableView<Cells> {
  const idOf = (store: string, item: Item): string => `${store}/${spec.partOf?.(item) ?? ''}`;
  const jobOf = (item: Item): string => spec.storeOf(item).replace(PARTITION, '$1-*');
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    const id = idOf(jobOf(item), item);
    if (!groups.get(id)?.push(item)) groups.set(id, [item]);
  }
  const lines = sorted(spec, [...groups.values()], sort).flatMap((group) => {
    const isExpanded = group.length > 1 && expanded.includes(idOf(jobOf(group[0]), group[0]));
    const members = isExpanded ? group.map((item): Items<Item> => [item]) : [];
    return [group, ...sorted(spec, members, sort)];
  });
  const pages = Math.max(1, Math.ceil(lines.length / PAGE_ROWS));
  const shown = Math.min(pages, Math.max(1, page));
  const rows = lines.slice((shown - 1) * PAGE_ROWS, shown * PAGE_ROWS).map((line) => {
    const [first] = line;
    const isGroup = line.length > 1;
    const store = isGroup ? jobOf(first) : spec.storeOf(first);
    const head: RowHead = {
      id: idOf(store, first),
      store,
      skew: isGroup ? skewOf(spec, line) : undefined,
      isPartition: !isGroup && groups.get(idOf(jobOf(first), first)) !== line,
    };
    return { ...head, ...spec.cellsOf(line) };
  });
  return { rows, sort, page: shown, pages };
}

function sorted<Item, Cells>(
  spec: TableSpec<Item, Cells>,
  lines: Items<Item>[],
  sort: string,
): Items<Item>[] {
  const column = sort.replace(/^-/, '');
  const sign = column === sort ? 1 : -1;
  const keyOf = Object.hasOwn(spec.sortKeys, column) && spec.sortKeys[column as keyof Cells];
  if (!keyOf) return sign > 0 ? lines : lines.toReversed();
  const compare = (a: number | string, b: number | string): number =>
    typeof a === 'number' ? a - (b as number) || 0 : compareNames(a, b as string);
  return lines
    .map((line) => ({ line, key: keyOf(line) }))
    .sort((a, b) => sign * compare(a.key, b.key))
    .map(({ line }) => line);
}

/** Names the largest and the smallest partition, each with its share of the mean. */
function skewOf<Item, Cells>({ storeOf, weightOf }: TableSpec<Item, Cells>, items: Items<Item>): string {
  const partitions = `${count(items.length)} partitions`;
  const largest = maxBy(items, weightOf);
  const smallest = maxBy(items, (item) => -weightOf(item));
  if (weightOf(largest) === weightOf(smallest)) return `${partitions}, evenly filled`;
  const mean = sumOf(items, weightOf) / items.length;
  const share = (item: Item): string => `${storeOf(item)} (${ratio.format(weightOf(item) / mean)}× the mean)`;
  const empty = items.filter((item) => weightOf(item) === 0).length;
  const others = empty > 1 ? ` and ${count(empty - 1)} more` : '';
  const least = empty > 0 ? `empty: ${storeOf(smallest)}${others}` : `smallest: ${share(smallest)}`;
  return `${partitions} · largest: ${share(largest)} · ${least}`;
}

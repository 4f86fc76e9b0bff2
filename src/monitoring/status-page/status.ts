import { VERSION } from '../../base/version.js';
import { count, size } from '../../host/findings/wording.js';
import { findingCards } from './finding-cards.js';
import { JOB_TABLE, jobInputsOf } from './job-rows.js';
import type { Sampler } from './sampler.js';
import { detailOf } from './state-detail.js';
import { STATE_TABLE } from './state-rows.js';
import { STORE_TABLE } from './store-rows.js';
import { compareNames, sumOf, type TableQuestion, tableOf } from './table.js';
import type { Trend } from './trend.js';
import type { ChartView, StatusView, TableName } from './view.js';

export interface PageOptions {
  readonly showsKeys: boolean;
  /** Where the server takes gRPC calls, for the commands that the page suggests. */
  readonly grpcAddress: string;
}

/**
 * Builds the page's view from the latest sample. Its size is bounded, however many stores there are. In `query`,
 * `filter` keeps the rows whose `store/state` contains it, and `selected` is the `store/state` to show in detail.
 * Each table has parameters such as `states.sort`, `states.page` and `states.expand`.
 */
export function statusOf(
  { latest, total, host }: Sampler,
  query: URLSearchParams,
  { showsKeys, grpcAddress }: PageOptions,
): StatusView {
  const { disk } = host;
  const states = latest.stores.flatMap(({ store, states: readings }) =>
    readings
      .map(({ state }) => state.name)
      .sort(compareNames)
      .flatMap((name) => latest.states.get(`${store.name}/${name}`) ?? []),
  );
  const filter = (query.get('filter') ?? '').trim().toLowerCase();
  const matches = (store: string, state = ''): boolean => `${store}/${state}`.toLowerCase().includes(filter);
  const listed = states.filter(({ within, state }) => matches(within.store.name, state.name));
  const withListedStates = new Set(listed.map(({ within }) => within));
  const stores = latest.stores.filter(
    (reading) => withListedStates.has(reading) || matches(reading.store.name),
  );
  const path = query.get('selected') ?? '';
  const selected = latest.states.get(path);
  const storeCount = latest.stores.length + latest.outOfService.length;
  return {
    grpcAddress,
    isEmpty: storeCount === 0,
    summary: [
      ['Stores', count(storeCount)],
      ['Entries', count(sumOf(states, ({ entries }) => entries))],
      ['Size', size(sumOf(states, ({ sizeBytes }) => sizeBytes))],
      ['Disk free', `${size(disk.freeBytes)} of ${size(disk.totalBytes)}`],
      ['Version', VERSION],
    ],
    findings: findingCards(latest, disk.isFull, showsKeys),
    chart: selected ? chartOf(path, selected.trend) : chartOf('All states', total),
    detail: selected && detailOf(selected, showsKeys),
    states: tableOf(STATE_TABLE, listed, questionFor('states', query)),
    stores: tableOf(STORE_TABLE, stores, questionFor('stores', query)),
    jobs: tableOf(JOB_TABLE, stores.flatMap(jobInputsOf), questionFor('jobs', query)),
  };
}

function questionFor(table: TableName, query: URLSearchParams): TableQuestion {
  return {
    sort: query.get(`${table}.sort`) ?? 'name',
    page: Math.trunc(Number(query.get(`${table}.page`))) || 1,
    expanded: query.getAll(`${table}.expand`),
  };
}

function chartOf(title: string, { timesMs, entries, cleanedUp }: Trend): ChartView {
  const seconds = timesMs.map((timeMs) => timeMs / 1000);
  const cleanedUpPerSecond = cleanedUp.map((removed, index) =>
    index === 0 ? null : removed / ((seconds[index] as number) - (seconds[index - 1] as number)),
  );
  return { title, seconds, entries, cleanedUpPerSecond };
}

// Turns each part of the server's answer into elements.
/** @import { Fact, FindingView, StateDetail, StatusView, StoreCells } from '../view.js' */
import { choices } from './address.js';
import { bars, sparkline } from './charts.js';
import { definitions, element, link } from './elements.js';
import { table } from './tables.js';

/**
 * The content of each of the page's sections, by its id. A view that is not current vouches for nothing.
 * @type {(view: StatusView, isCurrent: boolean) => Record<string, HTMLElement[]>}
 */
export function sectionsOf(view, isCurrent) {
  const { summary, findings, detail, grpcAddress, isEmpty } = view;
  const calm = isEmpty ? firstSteps(grpcAddress) : element('p.panel well', 'Nothing needs attention.');
  return {
    summary: definitions(summary),
    findings: findings.length > 0 || !isCurrent ? findings.map(findingCard) : [calm],
    detail: detail ? detailColumns(detail, grpcAddress) : [],
    states: isEmpty ? [] : stateTable(view),
    stores: storeTable(view, isCurrent),
    jobs: jobTable(view),
  };
}

/** @type {(view: StatusView) => HTMLElement[]} */
function stateTable({ states }) {
  if (states.rows.length === 0) {
    const reason = choices().has('filter')
      ? 'No state matches the filter.'
      : 'No store has a state yet. A client declares states when it opens a store.';
    return [element('p.faint', reason)];
  }
  return table('states', states, 'Store and state', [
    { heading: 'Kind', sort: 'kind', cellOf: (row) => row.kind },
    { heading: 'TTL or window', sort: 'ttl', cellOf: (row) => row.ttl },
    { heading: 'Entries', sort: 'entries', isNumber: true, cellOf: (row) => row.entries },
    { heading: 'Size', sort: 'size', isNumber: true, cellOf: (row) => row.size },
    { heading: 'Trend', cellOf: (row) => sparkline(row.trend) },
    { heading: 'Growth/min', sort: 'growth', isNumber: true, cellOf: (row) => row.growth },
    { heading: 'Cleaned/min', sort: 'cleanup', isNumber: true, cellOf: (row) => row.cleanup },
    {
      heading: 'Why',
      sort: 'why',
      cellOf: (row) => element(row.needsAttention ? 'span.trouble' : 'span.faint', row.why),
    },
  ]);
}

/** @type {(view: StatusView, isCurrent: boolean) => HTMLElement[]} */
function storeTable({ stores }, isCurrent) {
  if (stores.rows.length === 0) return [];
  /** @type {(cellOf: (row: StoreCells) => Node | string) => (row: StoreCells) => Node | string} */
  const ifCurrent = (cellOf) => (isCurrent ? cellOf : () => 'unknown');
  return table('stores', stores, 'Store', [
    { heading: 'Written by', sort: 'writer', cellOf: ifCurrent((row) => row.writer) },
    { heading: 'Entries', sort: 'entries', isNumber: true, cellOf: (row) => row.entries },
    { heading: 'Size', sort: 'size', isNumber: true, cellOf: (row) => row.size },
    { heading: 'Timers', sort: 'timers', isNumber: true, cellOf: (row) => row.timers },
    { heading: 'Events due', sort: 'eventsDue', isNumber: true, cellOf: (row) => row.eventsDue },
    { heading: 'Watermark', sort: 'watermark', cellOf: ifCurrent((row) => row.watermark) },
    {
      heading: 'Last checkpoint',
      sort: 'checkpoint',
      cellOf: ifCurrent((row) => element(row.isCheckpointFailing ? 'span.trouble' : 'span', row.checkpoint)),
    },
  ]);
}

/** @type {(view: StatusView) => HTMLElement[]} */
function jobTable({ jobs }) {
  if (jobs.rows.length === 0) return [];
  return table('jobs', jobs, 'Store', [
    { heading: 'Input', sort: 'input', cellOf: (row) => row.input },
    { heading: 'Handled', sort: 'handled', isNumber: true, cellOf: (row) => row.handled },
    { heading: 'Rejected', sort: 'rejected', cellOf: (row) => row.rejected },
    { heading: 'Lag', sort: 'lag', isNumber: true, cellOf: (row) => row.lag },
    {
      heading: "The job's mean handler time",
      sort: 'handlerTime',
      isNumber: true,
      cellOf: (row) => row.handlerTime,
    },
  ]);
}

/** @type {(grpcAddress: string) => HTMLElement} */
function firstSteps(grpcAddress) {
  return element(
    'article.panel well advice',
    element('h2', 'This server has no stores yet'),
    element(
      'p',
      'A store appears when a client opens it. Connect a worker to ',
      element('code', grpcAddress),
      '.',
    ),
    element('p', 'If you expected stores, check --data, and list those that only the repository holds:'),
    element('pre', `ebbstore stores --server ${grpcAddress}`),
  );
}

/** @type {(finding: FindingView) => HTMLElement} */
function findingCard({ title, remedy, cases: { rows, omitted } }) {
  const items = rows.map((found) => element('li', link(found), `: ${found.detail}`));
  if (omitted > 0) items.push(element('li', `And ${omitted.toLocaleString('en')} more.`));
  return element(
    'article.finding',
    element('h2', title),
    element('ul', ...items),
    element('p.faint', remedy),
  );
}

/** @type {(detail: StateDetail, grpcAddress: string) => HTMLElement[]} */
function detailColumns({ store, state, facts, shardEntries, keys }, grpcAddress) {
  const about = element(
    'div',
    element('dl.facts', ...definitions(facts)),
    element('h3', 'Entries by shard'),
    bars(shardEntries),
  );
  if (!keys) {
    const advice = element(
      'div.advice',
      element('h3', 'Keys are hidden'),
      element(
        'p',
        "This page can be reached by callers that gRPC would refuse. On the server's machine, run:",
      ),
      element('pre', `ebbstore top ${store} ${state} --server ${grpcAddress}`),
      element('p', 'To see keys here, start the server with --tokens, or put --http on a Unix socket.'),
    );
    return [about, advice];
  }
  const hottest = keyList('Hottest keys', keys.hottest, 'No key was used in the last minutes.');
  if (!keys.largest) return [about, hottest];
  const none = 'No list or map has been used since the server opened this store. Stored ones may be large.';
  const largest = keyList('Largest collections', keys.largest, none);
  if (keys.largest.length > 0)
    largest.append(element('p.faint', 'Of those used since the server opened this store.'));
  return [about, hottest, largest];
}

/** @type {(title: string, keys: readonly Fact[], none: string) => HTMLElement} */
function keyList(title, keys, none) {
  const list = keys.length > 0 ? element('dl.keys', ...definitions(keys)) : element('p.faint', none);
  return element('div', element('h3', title), list);
}

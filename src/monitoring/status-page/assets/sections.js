// Turns each part of the server's answer into elements.
/** @import { Fact, FindingView, StateDetail, StatusView } from '../view.js' */
import { bars, sparkline } from './charts.js';
import { definitions, element, link, table } from './elements.js';

/** The content of each of the page's sections, by its id. @type {(view: StatusView) => Record<string, HTMLElement[]>} */
export function sectionsOf({ summary, findings, detail, states, stores, jobs }) {
  return {
    summary: definitions(summary),
    findings: findings.length > 0 ? findings.map(findingCard) : [allIsWell()],
    detail: detail ? detailColumns(detail) : [],
    states: table(states, [
      ['Store and state', link],
      ['Kind', (row) => row.kind],
      ['TTL or window', (row) => row.ttl],
      ['Entries', (row) => row.entries, 'number'],
      ['Size', (row) => row.size, 'number'],
      ['Trend', (row) => sparkline(row.trend)],
      ['Growth/min', (row) => row.growth, 'number'],
      ['Cleaned/min', (row) => row.cleanup, 'number'],
      ['Why', (row) => element(row.needsAttention ? 'span.trouble' : 'span.faint', row.why)],
    ]),
    stores: table(stores, [
      ['Store', link],
      ['Written by', (row) => row.writer],
      ['Entries', (row) => row.entries, 'number'],
      ['Size', (row) => row.size, 'number'],
      ['Timers', (row) => row.timers, 'number'],
      ['Events due', (row) => row.eventsDue, 'number'],
      ['Watermark', (row) => row.watermark],
      ['Last checkpoint', (row) => row.checkpoint],
    ]),
    jobs: table(jobs, [
      ['Store', link],
      ['Input', (row) => row.input],
      ['Handled', (row) => row.handled, 'number'],
      ['Rejected', (row) => row.rejected],
      ['Lag', (row) => row.lag, 'number'],
      ["The job's mean handler time", (row) => row.handlerTime, 'number'],
    ]),
  };
}

/** @type {() => HTMLElement} */
function allIsWell() {
  return element('p.panel well', 'Nothing needs attention.');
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

/** @type {(detail: StateDetail) => HTMLElement[]} */
function detailColumns({ facts, shardEntries, keys }) {
  const about = element(
    'div',
    element('dl.facts', ...definitions(facts)),
    element('h3', 'Entries by shard'),
    bars(shardEntries),
  );
  if (!keys) {
    const reason = 'Keys are hidden, since this page can be reached by callers that gRPC would refuse.';
    return [about, element('p.faint', reason)];
  }
  return [about, keyList('Hottest keys', keys.hottest), keyList('Largest collections', keys.largest)];
}

/** @type {(title: string, keys: readonly Fact[]) => HTMLElement} */
function keyList(title, keys) {
  const list = keys.length > 0 ? element('dl.keys', ...definitions(keys)) : element('p.faint', 'None.');
  return element('div', element('h3', title), list);
}

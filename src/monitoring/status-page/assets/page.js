// The status page's script. It polls `status.json` with the choices that `address.js` keeps in the URL, and shows the
// answer with `sections.js` and `charts.js`.
/** @import { StatusView } from '../view.js' */
import { choices, fragmentWith, fragmentWithFilter } from './address.js';
import { timeChart } from './charts.js';
import { byId, element, patch } from './elements.js';
import { sectionsOf } from './sections.js';

const REFRESH_MS = 2500;
const PATIENCE_MS = 10_000;

const filter = /** @type {HTMLInputElement} */ (byId('filter'));
const showChart = timeChart(byId('chart'));
let lastAsked = 0;
let timer = 0;
/** @type {{ view: StatusView, at: Date } | undefined} */
let last;

/** @type {() => Promise<void>} */
async function refresh() {
  clearTimeout(timer);
  const asked = ++lastAsked;
  const answer = await ask().catch((/** @type {Error} */ error) => error);
  if (asked !== lastAsked) return;
  timer = setTimeout(() => document.hidden || refresh(), REFRESH_MS);
  const isCurrent = !(answer instanceof Error);
  if (isCurrent) last = { view: answer, at: new Date() };
  else showOutage(answer);
  byId('offline').hidden = isCurrent;
  document.body.classList.toggle('stale', !isCurrent);
  if (last) show(last.view, isCurrent);
}

/** @type {() => Promise<StatusView>} */
async function ask() {
  // Built from `location`, which unlike the document's URL holds no password. `fetch` refuses a URL with one.
  const url = new URL('status.json', location.origin + location.pathname);
  url.search = choices().toString();
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(await response.text(), { cause: response });
  return response.json();
}

/** @type {(error: Error) => void} */
function showOutage({ message, cause }) {
  document.title = '(unreachable) ebbstore';
  const since = last?.at.toLocaleString('en-GB', { dateStyle: 'medium', timeStyle: 'medium' });
  patch(byId('offline'), [
    element(
      'strong',
      since ? `Unreachable: no status from the server since ${since}.` : 'The server is unreachable.',
    ),
    element('span', since ? ' The figures on this page are from then.' : ''),
    element('span', cause instanceof Response ? ` HTTP ${cause.status}: ${message}` : ''),
  ]);
}

/** @type {(view: StatusView, isCurrent: boolean) => void} */
function show(view, isCurrent) {
  if (isCurrent)
    document.title = view.findings.length > 0 ? `(${view.findings.length}) ebbstore` : 'ebbstore';
  patch(byId('chart-title'), [new Text(view.chart.title)]);
  Object.assign(byId('show-all'), {
    hidden: !choices().has('selected'),
    href: fragmentWith({ selected: '' }),
  });
  byId('focus').hidden = view.isEmpty;
  showChart(view.chart);
  for (const [id, content] of Object.entries(sectionsOf(view, isCurrent))) patch(byId(id), content);
}

/** @type {string | null} */
let selected = null;

/** @type {() => Promise<void>} */
async function followAddress() {
  const chosen = choices();
  filter.value = chosen.get('filter') ?? '';
  const isNewState = chosen.has('selected') && chosen.get('selected') !== selected;
  selected = chosen.get('selected');
  await refresh();
  if (isNewState) byId('focus').scrollIntoView({ block: 'nearest' });
}

filter.addEventListener('input', () => {
  history.replaceState(null, '', fragmentWithFilter(filter.value));
  void refresh();
});
document.addEventListener('visibilitychange', refresh);
addEventListener('hashchange', followAddress);
void followAddress();

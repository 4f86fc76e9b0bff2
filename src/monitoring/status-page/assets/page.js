// The status page's script. It polls `status.json`, and shows the answer with `sections.js` and `charts.js`. The URL
// ends in `#store/state` for a state in detail, or `#store/` for a store's states.
/** @import { StatusView } from '../view.js' */
import { timeChart } from './charts.js';
import { byId } from './elements.js';
import { sectionsOf } from './sections.js';

const REFRESH_MS = 2500;
const PATIENCE_MS = 10_000;

const filter = /** @type {HTMLInputElement} */ (byId('filter'));
const showChart = timeChart(byId('chart'));
let lastAsked = 0;
let timer = 0;

/** @type {() => Promise<void>} */
async function refresh() {
  clearTimeout(timer);
  const asked = ++lastAsked;
  const answer = await ask().catch((/** @type {Error} */ error) => error);
  if (asked !== lastAsked) return;
  timer = setTimeout(() => document.hidden || refresh(), REFRESH_MS);
  byId('offline').hidden = !(answer instanceof Error);
  if (answer instanceof Error)
    byId('offline').textContent = `What is shown is out of date: ${answer.message}`;
  else show(answer);
}

/** @type {() => Promise<StatusView>} */
async function ask() {
  // Built from `location`, which unlike the document's URL holds no password. `fetch` refuses a URL with one.
  const url = new URL('status.json', location.origin + location.pathname);
  url.search = new URLSearchParams({ filter: filter.value, selected: location.hash.slice(1) }).toString();
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @type {(view: StatusView) => void} */
function show(view) {
  document.title = view.findings.length > 0 ? `(${view.findings.length}) ebbstore` : 'ebbstore';
  byId('chart-title').textContent = view.chart.title;
  byId('show-all').hidden = location.hash === '';
  showChart(view.chart);
  for (const [id, content] of Object.entries(sectionsOf(view))) replace(byId(id), content);
}

/**
 * Replaces the content of a section and keeps the keyboard focus. Does nothing while text in the section is selected.
 * @type {(section: HTMLElement, content: HTMLElement[]) => void}
 */
function replace(section, content) {
  const selection = getSelection();
  if (selection?.isCollapsed === false && section.contains(selection.anchorNode)) return;
  const { children } = section;
  if (content.length === children.length && content.every((part, at) => part.isEqualNode(children.item(at))))
    return;
  const focused = section.querySelector('a:focus')?.getAttribute('href');
  section.replaceChildren(...content);
  [...section.querySelectorAll('a')]
    .find((a) => a.getAttribute('href') === focused)
    ?.focus({ preventScroll: true });
}

/** @type {() => void} */
function followAddress() {
  const fragment = location.hash.slice(1);
  if (fragment === '' || fragment.endsWith('/')) filter.value = fragment;
  else byId('focus').scrollIntoView({ block: 'nearest' });
  void refresh();
}

filter.addEventListener('input', refresh);
document.addEventListener('visibilitychange', refresh);
addEventListener('hashchange', followAddress);
followAddress();

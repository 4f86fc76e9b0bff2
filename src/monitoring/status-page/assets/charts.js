/** @import { ChartView } from '../view.js' */
/** @import UPlot from 'uplot' */

const CHART_HEIGHT = 190;
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

/** Reads a CSS color at each redraw, to follow the theme. @type {(name: string) => () => string} */
const color = (name) => () => getComputedStyle(document.body).getPropertyValue(name);

/**
 * Creates the chart of entries and cleanup over time. Returns a function that updates its data.
 * @type {(holder: HTMLElement) => (view: ChartView) => void}
 */
export function timeChart(holder) {
  /** @type {typeof UPlot} */
  const Plot = Reflect.get(window, 'uPlot');
  const size = () => ({ width: holder.clientWidth, height: CHART_HEIGHT });
  /** @type {UPlot.Scale} */
  const fromZero = { range: (_plot, _min, max) => [0, Math.max(1, max * 1.1)] };
  /** @type {UPlot.Scale} */
  const aMinuteAtLeast = {
    range: ({ data: [seconds] }) => {
      const last = seconds.at(-1) ?? Date.now() / 1000;
      return [Math.min(seconds[0] ?? last, last - 60), last];
    },
  };
  /** @type {(scale: string) => UPlot.Axis} */
  const axis = (scale) => ({
    scale,
    stroke: color(`--${scale}`),
    ticks: { show: false },
    values: (_plot, ticks) => ticks.map(compact.format),
  });
  const grid = { stroke: color('--line'), width: 1 };
  /** @type {(plot: UPlot, value: number | null, series: number, index: number | null) => string} */
  const pointedOrLast = (plot, value, series, index) =>
    (index === null ? plot.data[series]?.at(-1) : value)?.toLocaleString('en', {
      maximumFractionDigits: 1,
    }) ?? '–';
  /** @type {(seconds: number) => string} */
  const time = (seconds) => new Date(seconds * 1000).toLocaleTimeString('en-GB');
  /** @type {(label: string, scale: string) => UPlot.Series} */
  const line = (label, scale) => ({
    label,
    scale,
    stroke: color(`--${scale}`),
    width: 2,
    points: { show: false },
    value: pointedOrLast,
  });
  const plot = new Plot(
    {
      ...size(),
      cursor: { drag: { x: false }, y: false },
      scales: { x: aMinuteAtLeast, entries: fromZero, cleanup: fromZero },
      series: [
        { value: (_plot, seconds) => (seconds === null ? 'now' : time(seconds)) },
        line('Entries', 'entries'),
        { ...line('Cleaned up per second', 'cleanup'), dash: [5, 3] },
      ],
      axes: [
        {
          stroke: color('--faint'),
          grid,
          ticks: grid,
          size: 30,
          space: 90,
          values: (_plot, ticks) => ticks.map(time),
        },
        { ...axis('entries'), grid },
        { ...axis('cleanup'), side: 1, grid: { show: false } },
      ],
    },
    [[], [], []],
    holder,
  );
  new ResizeObserver(() => plot.setSize(size())).observe(holder);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => plot.redraw());
  return ({ seconds, entries, cleanedUpPerSecond }) => plot.setData([seconds, entries, cleanedUpPerSecond]);
}

/** A state's entries over time, from zero. @type {(values: readonly number[]) => SVGElement} */
export function sparkline(values) {
  const top = Math.max(1, ...values);
  const points = values.map(
    (value, index) => `${(90 * index) / Math.max(1, values.length - 1)} ${19 - (18 * value) / top}`,
  );
  return drawing('trend', '0 0 90 20', `M${points.join('L')}`);
}

/** @type {(values: readonly number[]) => SVGElement} */
export function bars(values) {
  const top = Math.max(1, ...values);
  const strokes = values.map((value, index) => `M${index + 0.5} 100v${-1 - (99 * value) / top}`);
  return drawing('shards', `0 0 ${values.length} 100`, strokes.join(''));
}

/** @type {(className: string, viewBox: string, outline: string) => SVGElement} */
function drawing(className, viewBox, outline) {
  const svg = document.createElementNS('http://www.w3.org/2000/svg', 'svg');
  svg.classList.add(className);
  svg.setAttribute('viewBox', viewBox);
  svg.setAttribute('preserveAspectRatio', 'none');
  svg.appendChild(document.createElementNS(svg.namespaceURI, 'path')).setAttribute('d', outline);
  return svg;
}

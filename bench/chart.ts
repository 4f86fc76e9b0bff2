// Draws the manual's chart from its own tables, so that each figure is written down once.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const PAGE = new URL('../docs/reference/performance.md', import.meta.url);
export const CHART = new URL('../docs/images/performance.svg', import.meta.url);

const WIDTH = 820;
const LABEL_WIDTH = 440;
const ROW_HEIGHT = 26;
const MARGIN = 34;
const COLOURS = { ahead: '#2b7bba', behind: '#d9822b', ink: '#222', paper: '#fff' };

interface Bar {
  readonly label: string;
  readonly ratio: number;
}

/** One for each table that sets ebbstore beside Redis. */
function barsIn(page: string): Bar[] {
  const table = /^\*\*(.+)\*\*\n\n\| Side .*\n.*\n\| Redis.*\n\| ebbstore .*?([\d.]+)×/gm;
  return [...page.matchAll(table)].map(([, label = '', ratio]) => ({ label, ratio: Number(ratio) }));
}

export function drawChart(): string {
  const bars = barsIn(readFileSync(PAGE, 'utf8'));
  const height = 2 * MARGIN + bars.length * ROW_HEIGHT;
  const unit = Math.floor((WIDTH - LABEL_WIDTH - 2 * MARGIN) / Math.max(...bars.map(({ ratio }) => ratio)));
  const rows = bars.flatMap(({ label, ratio }, index) => {
    const top = MARGIN + index * ROW_HEIGHT;
    const width = Math.round(ratio * unit);
    const fill = ratio >= 1 ? COLOURS.ahead : COLOURS.behind;
    return [
      `<text x="${LABEL_WIDTH - 10}" y="${top + 17}" text-anchor="end">${label}</text>`,
      `<rect x="${LABEL_WIDTH}" y="${top + 3}" width="${width}" height="${ROW_HEIGHT - 6}" fill="${fill}"/>`,
      `<text x="${LABEL_WIDTH + Math.max(width, unit) + 6}" y="${top + 17}">${ratio.toFixed(2)}×</text>`,
    ];
  });
  const parity = LABEL_WIDTH + unit;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" font-family="sans-serif" font-size="13" fill="${COLOURS.ink}">`,
    "<title>ebbstore's throughput as a multiple of Redis's</title>",
    `<rect width="${WIDTH}" height="${height}" fill="${COLOURS.paper}"/>`,
    ...rows,
    `<path d="M${parity} ${MARGIN - 6}V${height - MARGIN + 6}" stroke="${COLOURS.ink}" stroke-dasharray="4 3"/>`,
    `<text x="${parity}" y="${MARGIN - 12}" text-anchor="middle">Redis, appendfsync always</text>`,
    '</svg>\n',
  ].join('\n');
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(CHART, drawChart());

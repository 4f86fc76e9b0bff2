import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { CHART, drawChart } from '../bench/chart.js';
import { usePrograms } from './manual/programs.js';
import { snippet } from './manual/snippets.js';

const NOT_OURS = /^(\..*|node_modules|dist|target|vendor|build)$/;

function pagesUnder(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return NOT_OURS.test(entry.name) ? [] : pagesUnder(path);
    return path.endsWith('.md') ? [path] : [];
  });
}

const withoutCodeBlocks = (page: string) => readFileSync(page, 'utf8').replace(/^ *```.*?^ *```/gms, '');

/** The anchors that GitHub gives a page's headings. It numbers those that repeat, from the second on. */
function anchorsOf(page: string): string[] {
  const headings = withoutCodeBlocks(page).match(/(?<=^#+ ).*/gm) ?? [];
  const slugs = headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/\]\(.*?\)|[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier ? `${slug}-${earlier}` : slug;
  });
}

function brokenLinksOf(page: string): string[] {
  const prose = withoutCodeBlocks(page).replace(/`.*?`/gs, '');
  const links = prose.match(/(?<=\]\()(?!https?:)[^)]+/g) ?? [];
  return links.filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(target)) return true;
    return anchor !== undefined && !(target.endsWith('.md') && anchorsOf(target).includes(anchor));
  });
}

const example = usePrograms().add('ts', snippet('README.md', 'ebbstore', 'ts'));

test("the README's job prints what the README says, and nothing on a second run", async () => {
  expect(await example.run()).toBe(snippet('README.md', 'ebbstore', 'text'));
  expect(await example.run()).toBe('');
});

test('every link in a Markdown file leads to a file, and to a heading if it names one', () => {
  const pages = pagesUnder('.');
  expect(pages).toEqual(expect.arrayContaining(['README.md', 'test/workers/README.md']));
  expect(pages.flatMap((page) => brokenLinksOf(page).map((link) => `${page}: ${link}`))).toEqual([]);
});

test('the README lists every page of the manual', () => {
  expect(pagesUnder('docs').filter((page) => !readFileSync('README.md', 'utf8').includes(page))).toEqual([]);
});

test('the chart shows the current figures: `npm run chart` draws it', () => {
  expect(readFileSync(CHART, 'utf8')).toBe(drawChart());
  expect(drawChart()).toContain('Get then put from go, 1,000,000 keys, uniform');
});

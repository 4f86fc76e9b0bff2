import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { CHART, drawChart } from '../bench/chart.js';
import { TestServer } from './support/server.js';

test("the README's first example prints what its comments say", async () => {
  const server = await TestServer.start();
  onTestFinished(() => server.dispose());
  const [, example] = /```ts\n(.*?)```/s.exec(readFileSync('README.md', 'utf8'));
  // On a manual clock, so that a slow machine cannot outlast the TTL, and nothing waits.
  const script = example
    .replace('127.0.0.1:7411', server.address)
    .replace(
      /const (\{ \w+ \}) = (await client\.open\(.*)\);/,
      'const store = $2, { manualClock: true }); const $1 = store;',
    )
    .replace('await setTimeout(', 'await store.setClock(');
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script]);
  expect(stdout.trim().split('\n')).toEqual(example.match(/(?<=\/\/ ).*/g));
});

test('every link between the pages leads somewhere, and the README lists every page', () => {
  const docs = readdirSync('docs', { recursive: true }).flatMap((name) =>
    name.endsWith('.md') ? `docs/${name}` : [],
  );
  const clients = readdirSync('clients').map((name) => `clients/${name}/README.md`);
  const broken = ['README.md', 'CONTRIBUTING.md', 'examples/README.md', ...docs, ...clients].flatMap(
    (page) => {
      const prose = readFileSync(page, 'utf8').replace(/```.*?```|`.*?`/gs, '');
      const targets = prose.match(/(?<=\]\()(?!https?:)[^)#]+/g) ?? [];
      return targets
        .filter((target) => !existsSync(join(dirname(page), target)))
        .map((target) => `${page}: ${target}`);
    },
  );
  expect(broken).toEqual([]);
  expect(docs.filter((page) => !readFileSync('README.md', 'utf8').includes(page))).toEqual([]);
});

test('the chart shows the current figures: `npm run chart` draws it', () => {
  expect(readFileSync(CHART, 'utf8')).toBe(drawChart());
  expect(drawChart()).toContain('Get then put from go, 1,000,000 keys, uniform');
});

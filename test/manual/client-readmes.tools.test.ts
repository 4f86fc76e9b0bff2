// Runs the fragments of the clients' READMEs, and the snippets of the guides to Kafka and exactly-once output that need
// no broker. Each client's own tests install it as its README says, and run the README's whole programs.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '@ebbstore/client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { continued, printedBy, withFlakySink } from './continuations.js';
import { BUILD_TIMEOUT_MS, usePrograms } from './programs.js';
import { blocksOf, LANGUAGES, snippet } from './snippets.js';

const FOLDERS = { ts: 'typescript', python: 'python', go: 'go', java: 'java' };
const TITLES = { ts: 'TypeScript', python: 'Python', go: 'Go', java: 'Java' };
const TESTING = 'Testing a job';

const programs = usePrograms();

describe.each(LANGUAGES)('in %s', { timeout: BUILD_TIMEOUT_MS }, (language) => {
  const readme = `clients/${FOLDERS[language]}/README.md`;
  const first = snippet(readme, 'A first program', language);
  const worker = snippet(readme, 'Workers', language);
  const testing = snippet(readme, TESTING, language);
  const isProgram = (code: string) => code.includes('EBBSTORE_ADDRESS');

  const fragments = blocksOf(readme)
    .filter((block) => block.language === language && !isProgram(block.code))
    // The test of a job continues the worker, if that is a program of its own.
    .filter((block) => block.heading !== TESTING || !isProgram(worker))
    .map((block) => block.code);
  const tour = programs.add(language, continued(language, first, fragments));
  test("the README's fragments continue its first program, and print what their comments say", async () => {
    expect(await tour.run()).toBe(printedBy(first + fragments.join('')));
  });

  if (isProgram(worker)) {
    const tested = programs.add(language, continued(language, worker, [testing]));
    test("the test of the README's job prints what its comment says", async () => {
      expect(await tested.run()).toContain(printedBy(testing));
    });
  }

  const sink = snippet('docs/guides/exactly-once.md', TITLES[language], language);
  const publishing = programs.add(language, withFlakySink(language, sink));
  test('the transactional sink stores each output once, though its confirmations are lost', async () => {
    await publishing.run();
    const { directory } = await programs.server(language);
    const { epoch, rows } = JSON.parse(readFileSync(join(directory, 'flaky.json'), 'utf8'));
    expect(rows).toEqual(['a', 'b', 'c']);
    expect(epoch).toBeGreaterThan(1);
  });

  const move = snippet('docs/guides/kafka.md', 'Moving a position', language);
  const moving = programs.add(language, continued(language, first, [move]));
  test('a Kafka position can be moved backwards', async () => {
    const client = connect((await programs.server(language)).address);
    onTestFinished(() => client.close());
    const store = await client.open('counter-3', {});
    await store.batch((batch) => [batch.setPosition('clicks', 500_000)]);
    await moving.run();
    expect(await store.positions()).toEqual(new Map([['clicks', 120_000n]]));
  });
});

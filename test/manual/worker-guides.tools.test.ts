// Runs the snippets of the guides to workers, windows and serving, and of the first job, in all four languages.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { connect, counterMapState, reducingState, rolling, string } from '@ebbstore/client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cleanEnvironment, EBBSTORE, TestServer, temporaryDirectory } from '../support/server.js';
import { execute } from './builders.js';
import { withClient } from './fragments.js';
import { BUILD_TIMEOUT_MS, type Program, usePrograms } from './programs.js';
import { LANGUAGES, type Language, ROOT, replaced, snippet } from './snippets.js';

const FIRST_JOB = 'docs/getting-started/first-job.md';
const WORKERS = 'docs/guides/workers.md';
const WINDOWS = 'docs/guides/windows.md';
const SERVING = 'docs/guides/serving.md';

const programs = usePrograms();

/** The first worker with another job and a new store, as the guides tell the reader to make it. */
function workerWith(language: Language, job: string, store: string): string {
  const first = snippet(WORKERS, 'A first worker', language);
  return replaced(replaced(first, /(?<= The job\n).*(?=\n *(\/\/|#) The worker)/s, job), 'clicks-0', store);
}

/** Follows the shell commands of one section of the first job, with `job` standing for the program. */
async function expectStep(heading: string, program: Program, server: TestServer, index = 0): Promise<void> {
  const commands = snippet(FIRST_JOB, heading, 'sh', index).replace('dist/cli/main.js', '"$MAIN"');
  const script = `program=("$@"); job() { "\${program[@]}"; }\n${commands}`;
  const { address, directory } = server;
  const env = { ...cleanEnvironment(), EBBSTORE_ADDRESS: address, EBBSTORE_SERVER: address, MAIN: EBBSTORE };
  const printed = await execute(['bash', '-c', script, 'bash', ...(await program.build())], directory, env);
  expect(printed.trimEnd()).toBe(snippet(FIRST_JOB, heading, 'text').trimEnd());
}

/** Stores what the page on serving says that a job has written. The murmur2 partitioner puts u1 in the second store. */
async function storeFeatures(address: string): Promise<void> {
  const eventTimeMs = 1_700_000_000_000;
  const client = connect(address);
  onTestFinished(() => client.close());
  for (const name of ['users-0', 'users-1', 'users-2']) {
    const store = await client.open(name, {
      logins: rolling(reducingState('sum'), { last: '7d', every: '1h', time: 'event' }),
      purchases: counterMapState(string(), 'sum'),
    });
    if (name === 'users-1') {
      await store.logins.add('u1', 3, { eventTimeMs });
      await store.purchases.add('u1', 'books', 2);
    }
    await store.advanceWatermark(eventTimeMs);
  }
}

const balances = Object.fromEntries(
  LANGUAGES.map((language) => [
    language,
    programs.add(language, snippet(FIRST_JOB, 'Write the job', language)),
  ]),
);

describe.each(LANGUAGES)('in %s', { timeout: BUILD_TIMEOUT_MS }, (language) => {
  test('the first job counts a payment once, though it crashes', async () => {
    for (const heading of ['Run it', 'Crash it'])
      await expectStep(heading, balances[language], await programs.server(language));
  });

  const first = programs.add(language, snippet(WORKERS, 'A first worker', language));
  test('the first worker reports once, and a second run adds nothing', async () => {
    expect(await first.run()).toBe(snippet(WORKERS, 'A first worker', 'text'));
    expect(await first.run()).toBe('');
  });

  for (const [page, heading, store] of [
    [WORKERS, 'Timers', 'timers'],
    [WINDOWS, 'Counting per minute', 'minutes'],
  ]) {
    const worker = programs.add(language, workerWith(language, snippet(page, heading, language), store));
    test(`the job under "${heading}" prints what the page says`, async () => {
      expect(await worker.run()).toBe(snippet(page, heading, 'text'));
    });
  }

  const fragments = [
    snippet(WINDOWS, 'Rolling aggregates', language),
    snippet(SERVING, 'A partitioned job', language) + snippet(SERVING, 'One store', language),
  ];
  const [adder, reader] = fragments.map((fragment) => programs.add(language, withClient(language, fragment)));
  test('an add to a rolling aggregate returns the new count', async () => {
    expect(await adder.run()).toBe('1\n');
  });
  test('a reader and a read-only open find the features', async () => {
    await storeFeatures((await programs.server(language)).address);
    expect(await reader.run()).toBe(`${snippet(SERVING, 'A partitioned job', 'text')}3\n`);
  });
});

describe('shown in TypeScript only', { timeout: BUILD_TIMEOUT_MS }, () => {
  test("the first job's state can be read from the command line, and outlives the server's disk", async () => {
    const directory = temporaryDirectory();
    const args = ['--checkpoints', `file:${directory}/repository`];
    const server = await TestServer.start({ directory, args });
    onTestFinished(async () => {
      await server.dispose();
      rmSync(directory, { recursive: true });
    });
    for (const heading of ['Run it', 'Crash it', 'Look at the state'])
      await expectStep(heading, balances.ts, server);
    await server.stop('SIGINT');
    rmSync(server.dataDirectory, { recursive: true });
    await server.start();
    await expectStep('Lose the disk', balances.ts, server, 1);
  });

  const first = snippet(WORKERS, 'A first worker', 'ts');
  const clicks = [0, 65_000, 58_000].map((timeMs) => JSON.stringify({ user: 'u1', timeMs }));
  const shuffled = replaced(first, /const log = .*/, `const log = ${JSON.stringify(clicks)};`);
  const bridged = programs.add('ts', replaced(shuffled, 'clicks-0', 'bridged'));
  test('the first worker counts one session, in whichever order the clicks come', async () => {
    expect(await bridged.run()).toBe('u1 clicked 3 times\n');
  });

  const timers = replaced(snippet(WORKERS, 'Timers', 'ts'), /ordered: .*/, '');
  const unordered = programs.add('ts', workerWith('ts', timers, 'unordered'));
  test('without `ordered`, the older click moves the timer back', async () => {
    expect(await unordered.run()).toContain('u1 is quiet at 61000\n');
  });

  const broadcast = `${snippet(WORKERS, 'Broadcast inputs', 'ts')}
    const test = await testJob(client, job);
    await test.send('rules', { product: 'tea', limit: 5 });
    for (const amount of [5, 6]) console.log(await test.send('orders', { customer: 'c1', product: 'tea', amount }));
    await test.close();`;
  const limited = programs.add('ts', withClient('ts', broadcast));
  test('a broadcast rule applies to the orders that follow it', async () => {
    expect(await limited.run()).toBe("[]\n[ 'c1 is over the limit' ]\n");
  });

  const job = first.slice(first.indexOf('type Click'), first.indexOf('// The worker'));
  const source = `${job}${snippet(WORKERS, 'Sources', 'ts')}
    await createWorker(client, job, { store: 'source', sources: { clicks: source }, sink: { write() {} } }).run();`;
  const reading = programs.add('ts', withClient('ts', source));
  test('a source moves its position past its last record', async () => {
    expect(await reading.run()).toMatch(/committed 44\n$/);
  });

  const steps = snippet(WORKERS, 'Testing handlers', 'ts');
  const stepping = programs.add('ts', withClient('ts', job + steps));
  test('the steps of a test return what their comments say', async () => {
    expect((await stepping.run()).trim().split('\n')).toEqual(steps.match(/(?<=console\.log.*\/\/ ).*/g));
  });
});

test.each([
  ['TypeScript', 'clients/typescript/src', '.ts'],
  ['Python', 'clients/python/src', '.py'],
  ['Go', 'clients/go', '.go'],
  ['Java', 'clients/java/client/src/main', '.java'],
])("the tables of names hold only words of the %s client's source", (language, folder, extension) => {
  const files = readdirSync(join(ROOT, folder), { recursive: true }).filter((it) => it.endsWith(extension));
  const known = new Set(files.flatMap((it) => readFileSync(join(ROOT, folder, it), 'utf8').match(/\w+/g)));
  const columns = ['Purpose', 'TypeScript', 'Python', 'Go', 'Java'];
  for (const page of [WORKERS, WINDOWS, SERVING]) {
    const [, table] = readFileSync(join(ROOT, page), 'utf8').split(new RegExp(columns.join(' +\\| ')));
    const rows = table.split('\n\n')[0].split('\n');
    const names = rows.flatMap((row) => row.split('|')[columns.indexOf(language) + 1]?.match(/`.*?`/g) ?? []);
    const words = names.join().match(/\w+/g);
    expect(
      words.filter((word) => !known.has(word)),
      page,
    ).toEqual([]);
  }
});

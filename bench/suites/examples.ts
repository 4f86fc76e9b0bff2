// The examples as their users run them: a whole program on CSV files, from its start to its last output.
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { keyStream } from '../harness/data.js';
import { secondsOf } from '../harness/load.js';
import { median, printTable, type Settings, whole } from '../harness/report.js';
import { type Server, startEbbstore } from '../harness/servers.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const SIZES = [1000, 200_000];
const KEYS = 20_000;
const FIRST_MS = 1_600_000_000_000;

/** Makes a row's cells from its number and a key of a Zipf distribution. */
type Log = readonly [columns: string, cellsAt: (row: number, key: string) => (string | number)[]];

/** Rows are `everyMs` apart, and out of order by up to 30 s. */
const timeAt = (row: number, everyMs: number): number => FIRST_MS + row * everyMs - ((row * 7919) % 30_000);
const REQUESTS: Log = [
  'time_ms,visitor,section,bytes',
  (row, key) => [timeAt(row, 1000), key, `s${row % 7}`, row % 5000],
];
const QUAKES: Log = ['time_ms,cell,magnitude_100', (row, key) => [FIRST_MS + row * 60_000, key, row % 500]];
const ordersAt = (delayMs: number): Log => [
  'time_ms,order,cents',
  (row) => [timeAt(row, 100) + delayMs, `o${row}`, 100],
];

/** Each has logs of the same length. */
const EXAMPLES: Readonly<Record<string, readonly Log[]>> = {
  'visitor-features': [REQUESTS],
  visits: [REQUESTS],
  features: [REQUESTS],
  'login-fraud': [['time_ms,user,latitude,longitude', (row, key) => [timeAt(row, 10_000), key, row % 6, 10]]],
  heartbeats: [['time_ms,device', (row, key) => [timeAt(row, 1000), key]]],
  'order-join': [ordersAt(0), ordersAt(60_000)],
  swarms: [QUAKES],
  'quake-weeks': [QUAKES],
  overheating: [['time_ms,sensor,celsius', (row, key) => [timeAt(row, 1000), key, 70 + (row % 17)]]],
  'top-sections': [REQUESTS],
};

type Command = (server: Server, files: readonly string[]) => readonly string[];

function inTypeScript(name: string): Command {
  return ({ address }, files) => [
    'node',
    '--import',
    'tsx',
    'examples/runner/main.ts',
    name,
    ...files,
    '--address',
    address,
  ];
}

async function run([command = '', ...args]: readonly string[], env = {}): Promise<void> {
  await promisify(execFile)(command, args, {
    cwd: ROOT,
    env: { ...process.env, ...env },
    maxBuffer: 1 << 30,
  });
}

async function buildVisits(): Promise<Record<string, Command>> {
  const java = 'clients/java/example/target';
  await run(['go', '-C', 'clients/go', 'build', '-o', 'bin/visits', './examples/visits']);
  await run([
    'mvn',
    '-q',
    '-f',
    'clients/java',
    '--projects',
    'client',
    '--also-make',
    'install',
    '-DskipTests',
  ]);
  await run([
    'mvn',
    '-q',
    '-f',
    `${java}/..`,
    'compile',
    'dependency:build-classpath',
    '-Dmdep.outputFile=target/classpath',
  ]);
  const classpath = `${java}/classes:${readFileSync(join(ROOT, java, 'classpath'), 'utf8')}`;
  return {
    python: ({ address }, files) => ['clients/python/tasks', 'visits', address, ...files],
    go: (_server, files) => ['clients/go/bin/visits', ...files],
    java: ({ directory }, files) => [
      'java',
      '-cp',
      classpath,
      'Visits',
      'visits',
      ...files,
      join(directory, 'visits.csv'),
    ],
  };
}

function writeLogs({ directory }: Server, logs: readonly Log[], rows: number): string[] {
  const nextKey = keyStream('zipf', KEYS);
  return logs.map(([columns, cellsAt], index) => {
    const path = join(directory, `${index}.csv`);
    const lines = Array.from({ length: rows / logs.length }, (_, row) => cellsAt(row, nextKey()).join());
    writeFileSync(path, [columns, ...lines].join('\n'));
    return path;
  });
}

/** Each round has a new server. */
async function timeOf(
  command: Command,
  filesFor: (server: Server) => string[],
  rounds: number,
): Promise<string> {
  const seconds: number[] = [];
  while (seconds.length < rounds) {
    const server = await startEbbstore();
    const line = command(server, filesFor(server));
    seconds.push(
      await secondsOf(() => run(line, { EBBSTORE_ADDRESS: server.address })).finally(() => server.stop()),
    );
  }
  return `${median(seconds).toFixed(1)} s`;
}

export async function examples({ rounds }: Settings): Promise<void> {
  const programs = [
    ...Object.keys(EXAMPLES).map((name) => ({ name, language: 'typescript', command: inTypeScript(name) })),
    ...Object.entries(await buildVisits()).map(([language, command]) => ({
      name: 'visits',
      language,
      command,
    })),
  ];
  const realQuakes = process.env.EBBSTORE_BENCH_QUAKES;
  const rows: string[][] = [];
  for (const { name, language, command } of programs) {
    const times: string[] = [];
    for (const size of SIZES)
      times.push(await timeOf(command, (server) => writeLogs(server, EXAMPLES[name] ?? [], size), rounds));
    const real =
      EXAMPLES[name]?.[0] === QUAKES && realQuakes ? await timeOf(command, () => [realQuakes], rounds) : '';
    rows.push([name, language, ...times, real]);
  }
  const sizes = SIZES.map((size) => `${whole(size)} rows`);
  printTable('The examples, from start to end', ['Example', 'Client', ...sizes, 'Real earthquakes'], rows);
}

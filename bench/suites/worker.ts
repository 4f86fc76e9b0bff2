import { REDIS_CLIENTS, runDriver } from '../harness/drivers.js';
import { compare, type Settings } from '../harness/report.js';
import { withEbbstore } from '../harness/subjects.js';

const JOBS = {
  'get-put': 'A job that gets then puts, 1,000,000 keys',
  dense: 'Dense sessions, 100,000 keys',
  sparse: 'Sparse sessions, 1,000 keys',
};
const WINDOW_JOBS = {
  tumbling: 'Tumbling windows of 10 s, 10,000 keys',
  hopping: 'Windows of 60 s every 10 s, 10,000 keys',
  session: 'Session windows with a gap of 20 s, 100,000 keys',
};
const BACKENDS = {
  rocksdb: 'Flink on RocksDB',
  'rocksdb-heap-timers': 'Flink on RocksDB, timers on the heap',
  heap: 'Flink on the heap',
};

export function worker(settings: Settings): Promise<void> {
  return compareJobs(JOBS, settings);
}

export function windowJobs(settings: Settings): Promise<void> {
  return compareJobs(WINDOW_JOBS, settings);
}

/** Keyed jobs from each client, beside a local Flink job. Each turn has a new store, and a warm-up that is not timed. */
async function compareJobs(jobs: Record<string, string>, { seconds, rounds }: Settings): Promise<void> {
  for (const [job, title] of Object.entries(jobs)) {
    await withEbbstore(async (_client, server) => {
      const flink = Object.entries(BACKENDS)
        .filter(([backend]) => job !== 'get-put' || !backend.endsWith('timers'))
        .map(([backend, name]) => ({
          name,
          server,
          run: () => runDriver('java', ['flink-job', backend, job, `${seconds}`]),
        }));
      const ours = Object.keys(REDIS_CLIENTS).map((language) => ({
        name: `ebbstore from ${language}`,
        server,
        run: () => runDriver(language, ['job', server.socket, job, `${seconds}`]),
      }));
      await compare(title, [...flink, ...ours], rounds);
    });
  }
}

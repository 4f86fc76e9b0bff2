// One turn of a keyed job from TypeScript. Every client's driver and Flink's make the same records.
import { randomBytes, randomUUID } from 'node:crypto';
import {
  bytes,
  type Codec,
  connect,
  createWorker,
  defineJob,
  type Job,
  reducingState,
  type Source,
  type SourceRecord,
  type States,
  valueState,
  type WindowOptions,
  windowed,
} from '@ebbstore/client';
import { z } from 'zod';

const BATCH_RECORDS = 1024;
const FIRST_TIME_MS = 1_600_000_000_000;
const VALUE = randomBytes(100);

interface Click {
  readonly key: string;
  readonly timeMs: number;
}

interface Session {
  readonly deadlineMs: number;
  readonly count: number;
}

const SESSION: Codec<Session> = {
  encode({ deadlineMs, count }) {
    const encoded = Buffer.allocUnsafe(16);
    encoded.writeDoubleLE(deadlineMs, 0);
    encoded.writeDoubleLE(count, 8);
    return encoded;
  },
  decode: (encoded) => ({ deadlineMs: encoded.readDoubleLE(0), count: encoded.readDoubleLE(8) }),
};

const CLICKS = {
  decode: ({ value }: SourceRecord<Click>): Click => value,
  key: ({ key }: Click): string => key,
};

function refuse(): never {
  throw new Error('A record was rejected.');
}

const getPut = defineJob({ value: valueState(bytes()) })
  .input('clicks', {
    ...CLICKS,
    async onRecord(_click, { state }) {
      await state.value.get();
      state.value.put(VALUE);
    },
  })
  .onRejected(refuse);

function sessions(gapMs: number): Job<States, number, { clicks: Click }> {
  return defineJob({ session: valueState(SESSION) })
    .emits<number>()
    .input('clicks', {
      ...CLICKS,
      time: ({ timeMs }) => timeMs,
      async onRecord({ timeMs }, { state, setTimer, deleteTimer }) {
        const session = await state.session.get();
        if (session) deleteTimer(session.deadlineMs);
        state.session.put({ deadlineMs: timeMs + gapMs, count: (session?.count ?? 0) + 1 });
        setTimer(timeMs + gapMs);
      },
    })
    .onTimer(async (_timer, { state, emit }) => {
      emit((await state.session.get())?.count ?? 0);
      state.session.clear();
    })
    .onRejected(refuse);
}

function counts(window: WindowOptions): Job<States, number, { clicks: Click }> {
  return defineJob({ count: windowed(reducingState('sum'), window) })
    .emits<number>()
    .input('clicks', {
      ...CLICKS,
      time: ({ timeMs }) => timeMs,
      onRecord: (_click, { state }) => state.count.add(1),
    })
    .onWindow(({ value }, { emit }) => emit(value))
    .onRejected(refuse);
}

const WORKLOADS = {
  'get-put': { job: getPut, keys: 1_000_000, warmUp: 1_000_000, msPerRecord: 0 },
  dense: { job: sessions(20_000), keys: 100_000, warmUp: 400_000, msPerRecord: 0.1 },
  sparse: { job: sessions(2_000_000), keys: 1000, warmUp: 400_000, msPerRecord: 1000 },
  tumbling: { job: counts({ tumbling: '10s' }), keys: 10_000, warmUp: 400_000, msPerRecord: 0.1 },
  hopping: { job: counts({ hopping: '60s', every: '10s' }), keys: 10_000, warmUp: 800_000, msPerRecord: 0.1 },
  session: { job: counts({ session: '20s' }), keys: 100_000, warmUp: 400_000, msPerRecord: 0.1 },
};

const [socket, name, seconds] = z
  .tuple([
    z.string(),
    z.enum(['get-put', 'dense', 'sparse', 'tumbling', 'hopping', 'session']),
    z.coerce.number().positive(),
  ])
  .parse(process.argv.slice(2));
const { job, keys, warmUp, msPerRecord } = WORKLOADS[name];

let random = 1;
function clickAt(offset: number): SourceRecord<Click> {
  random = (Math.imul(random, 1664525) + 1013904223) >>> 0;
  const index = name === 'get-put' && offset < warmUp ? offset : Math.floor((random * keys) / 2 ** 32);
  return { offset, value: { key: `key-${index}`, timeMs: FIRST_TIME_MS + Math.floor(offset * msPerRecord) } };
}

/** The commits from the end of the warm-up on. */
const commits: { position: number; atMs: number; cpuUs: number }[] = [];
const clicks: Source<Click> = {
  async *read() {
    const isOver = (): boolean => performance.now() > (commits[0]?.atMs ?? Infinity) + 1000 * seconds;
    for (let offset = 0; !isOver(); ) {
      const batch: SourceRecord<Click>[] = [];
      while (batch.length < BATCH_RECORDS) batch.push(clickAt(offset++));
      yield batch;
    }
  },
  committed(position) {
    const { user, system } = process.cpuUsage();
    if (position >= warmUp)
      commits.push({ position: Number(position), atMs: performance.now(), cpuUs: user + system });
  },
};

const client = connect(`unix:${socket}`);
const store = `job-${randomUUID()}`;
const options = { store, sources: { clicks }, sink: { write: (): void => undefined } };
await createWorker(client, job as Job<States, number, { clicks: Click }>, options).run();
await client.admin.dropStore(store);
await client.close();
const [first, last] = [commits[0], commits.at(-1)];
if (!first || !last) throw new Error('Nothing was committed.');
const records = last.position - first.position;
const perSecond = (1000 * records) / (last.atMs - first.atMs);
console.log(
  JSON.stringify({ perSecond, clientCpuUs: (last.cpuUs - first.cpuUs) / records, records: last.position }),
);

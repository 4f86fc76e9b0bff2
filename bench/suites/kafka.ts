// A keyed count from topic to topic, with one output for each input. test/kafka/README.md describes the programs.
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { commandOf, LANGUAGES, Program } from '../../test/kafka/program.js';
import { Broker, PARTITIONS } from '../harness/kafka.js';
import { driveSteadily, type Measured } from '../harness/load.js';
import { compare, median, millis, printTable, type Settings, type Side, whole } from '../harness/report.js';
import { repositoryFlags } from '../harness/repository.js';
import { startEbbstore } from '../harness/servers.js';

const PEERS: Record<string, string> = { python: 'Quix Streams', java: 'Kafka Streams' };
const KEYS = 100_000;
const FILLED_TOPIC = 'clicks';
/** The topic is filled for a side that is this fast. */
const MOST_PER_SECOND = 400_000;
/** From the first output. */
const WARM_UP_SECONDS = 10;
const SAMPLE_MS = 100;
const CHECKED_OUTPUTS = 200_000;
const STEADY_PER_SECOND = 1000;
const STEADY_WARM_UP_SECONDS = 3;
const PATIENCE_MS = 120_000;

interface Contender {
  readonly command: readonly string[];
  readonly exactlyOnce: boolean;
  readonly isPeer?: boolean;
}

interface Turn {
  readonly program: Program;
  readonly output: string;
}

let turns = 0;

export async function kafka(settings: Settings): Promise<void> {
  const members = new Map<string, string[]>();
  for (const language of LANGUAGES) members.set(language, await commandOf(language, 'kafka-member'));
  const broker = await Broker.start();
  try {
    const records = MOST_PER_SECOND * (WARM_UP_SECONDS + settings.seconds);
    await fill(broker, records);
    console.log('\nebbstore commits every 100 ms, and checkpoints to a folder every second.');
    for (const [language, command] of members)
      await compareRates(broker, language, command, records, settings);
    await printDelays(broker, members, settings);
  } finally {
    broker.stop();
  }
}

async function fill(broker: Broker, records: number): Promise<void> {
  await broker.createTopic(FILLED_TOPIC);
  const producer = await broker.producer(FILLED_TOPIC);
  for (let sent = 1; sent <= records; sent++) {
    producer.send(`user-${Math.floor(Math.random() * KEYS)}`);
    if (sent % MOST_PER_SECOND === 0) await producer.flush();
  }
  await producer.close();
}

async function compareRates(
  broker: Broker,
  language: string,
  command: readonly string[],
  records: number,
  { seconds, rounds }: Settings,
): Promise<void> {
  const notes = new Set<string>();
  const side = (name: string, contender: Contender): Side => ({
    name,
    server: broker.server,
    run: () =>
      duringTurn(broker, contender, FILLED_TOPIC, async (turn) => {
        const perSecond = await rateOf(broker, turn, records, seconds);
        for (const { name, guarantee, commitMs, cache } of turn.program.all('peer'))
          notes.add(`${name}: ${guarantee}, commits every ${commitMs} ms, cache: ${cache}.`);
        await checkCounts(broker, turn);
        return { perSecond };
      }),
  });
  const sides = [side('ebbstore, exactly once', { command, exactlyOnce: true })];
  const peer = PEERS[language];
  if (peer) {
    const contender = { command: await commandOf(language, 'kafka-peer'), exactlyOnce: true, isPeer: true };
    sides.unshift(side(`${peer}, exactly once`, contender));
  } else sides.push(side('ebbstore, at least once', { command, exactlyOnce: false }));
  const title = `A count from topic to topic in ${language}, ${whole(KEYS)} keys in ${PARTITIONS} partitions`;
  await compare(title, sides, rounds, { isBackToBack: true });
  for (const note of notes) console.log(`\n${note}`);
}

/** Each turn has new state, a new group and a new output topic. */
async function duringTurn(
  broker: Broker,
  { command, exactlyOnce, isPeer }: Contender,
  input: string,
  measure: (turn: Turn) => Promise<Measured>,
): Promise<Measured> {
  const name = `turn${++turns}`;
  const output = `${name}-counts`;
  await broker.createTopic(output);
  const sidecar = isPeer ? undefined : await startEbbstore((server) => repositoryFlags(server, '1s'));
  const own = sidecar
    ? { address: sidecar.address, job: 'count', progressTopic: `${name}-progress` }
    : { directory: mkdtempSync(join(broker.server.directory, 'state-')) };
  const shared = { brokers: broker.address, name, topics: { in: input }, output, exactlyOnce };
  const program = new Program(command, { ...shared, ...own });
  try {
    return await measure({ program, output });
  } finally {
    await program.kill();
    sidecar?.discard();
    await broker.deleteTopic(output);
  }
}

async function until(
  { program }: Turn,
  everyMs: number,
  isDone: () => Promise<boolean>,
  withinMs = PATIENCE_MS,
): Promise<void> {
  for (const endMs = performance.now() + withinMs; !(await isDone()); await delay(everyMs)) {
    if (program.outcome !== undefined || performance.now() > endMs)
      throw new Error(`The program has ended, or makes no progress:\n${program.transcript}`);
  }
}

/** Output becomes visible in steps, so the time is taken from one step to another. A side that nears the input's end stops early. */
async function rateOf(broker: Broker, turn: Turn, records: number, seconds: number): Promise<number> {
  const nextStep = async (): Promise<{ count: number; atMs: number }> => {
    const before = await broker.visibleIn(turn.output);
    let count = before;
    await until(turn, SAMPLE_MS, async () => {
      count = await broker.visibleIn(turn.output);
      return count > before;
    });
    return { count, atMs: performance.now() };
  };
  await nextStep();
  await delay(1000 * WARM_UP_SECONDS);
  if ((await broker.visibleIn(turn.output)) > 0.75 * records)
    throw new Error('The warm-up has used up the input. Raise --seconds, which fills the topic further.');
  const first = await nextStep();
  let last = await nextStep();
  while (last.atMs - first.atMs < 1000 * seconds && last.count < 0.85 * records) last = await nextStep();
  return (1000 * (last.count - first.count)) / (last.atMs - first.atMs);
}

/** Offsets stand for inputs only if each input has one output, so the first outputs are read. */
async function checkCounts(broker: Broker, turn: Turn): Promise<void> {
  await turn.program.kill();
  const wanted = Math.min(CHECKED_OUTPUTS, (await broker.visibleIn(turn.output)) / 2);
  const reader = await broker.reader(turn.output);
  const counts = new Map<string, number>();
  try {
    for (let seen = 0, endMs = performance.now() + PATIENCE_MS; seen < wanted; await delay(1)) {
      if (performance.now() > endMs) throw new Error(`Only ${seen} outputs of ${turn.output} can be read.`);
      for (const { key, value } of await reader.poll()) {
        const count = (counts.get(`${key}`) ?? 0) + 1;
        if (Number(`${value}`) !== count) throw new Error(`Output ${count} of ${key} is ${value}.`);
        counts.set(`${key}`, count);
        seen++;
      }
    }
  } finally {
    await reader.close();
  }
}

async function printDelays(
  broker: Broker,
  members: ReadonlyMap<string, string[]>,
  { seconds, rounds }: Settings,
): Promise<void> {
  const rows: string[][] = [];
  for (const [language, command] of members) {
    const runs: Measured[] = [];
    for (let round = 0; round < rounds; round++) {
      const input = `steady-${language}-${round}`;
      await broker.createTopic(input);
      runs.push(
        await duringTurn(broker, { command, exactlyOnce: true }, input, (turn) =>
          delaysOf(broker, turn, input, seconds),
        ),
      );
    }
    const cell = (name: 'p50' | 'p99'): string =>
      millis(median(runs.flatMap(({ latencyMs }) => latencyMs?.[name] ?? [])));
    rows.push([language, cell('p50'), cell('p99')]);
  }
  const title = `From input to visible output, exactly once, at ${whole(STEADY_PER_SECOND)} records a second`;
  printTable(title, ['Language', 'p50', 'p99'], rows);
}

/** Every record is timed, from just before it is produced until a `read_committed` consumer has its count. */
async function delaysOf(broker: Broker, turn: Turn, input: string, seconds: number): Promise<Measured> {
  const [producer, reader] = [await broker.producer(input), await broker.reader(turn.output)];
  const waiting = new Map<string, () => void>();
  let sent = 0;
  const roundTrip = (): Promise<void> =>
    new Promise((resolve) => {
      const key = `user-${sent % STEADY_PER_SECOND}`;
      waiting.set(`${key}=${Math.floor(sent++ / STEADY_PER_SECOND) + 1}`, resolve);
      producer.send(key);
    });
  const watch = async <T>(work: Promise<T>): Promise<T> => {
    let isOver = false;
    void work.then(() => {
      isOver = true;
    });
    const isDone = async (): Promise<boolean> => {
      for (const { key, value } of await reader.poll()) waiting.get(`${key}=${value}`)?.();
      return isOver;
    };
    await until(turn, 5, isDone, PATIENCE_MS + 1000 * seconds);
    return work;
  };
  try {
    await watch(roundTrip());
    await watch(driveSteadily(roundTrip, STEADY_WARM_UP_SECONDS, STEADY_PER_SECOND));
    return await watch(driveSteadily(roundTrip, seconds, STEADY_PER_SECOND));
  } finally {
    await Promise.all([producer.close(), reader.close()]);
  }
}

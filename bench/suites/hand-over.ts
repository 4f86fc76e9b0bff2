import { bytes, type Client, listState, mapState, type Owner, reducingState, string } from '@ebbstore/client';
import { keyAt, nextValue } from '../harness/data.js';
import { forEachIndex, secondsOf } from '../harness/load.js';
import { median, printTable, type Settings, whole } from '../harness/report.js';
import { repositoryFlags } from '../harness/repository.js';
import type { Server } from '../harness/servers.js';
import { TTL_MS, VALUE_STATES, withEbbstore } from '../harness/subjects.js';

const STORE = 'orders-0';
const ELEMENTS = 10;
const TRANSACTION_WRITES = 10_000;
/** Just short of the number of files, and of the share of stale bytes, at which a chain is merged. */
const LONG_CHAIN = { deltas: 21, share: 0.06 };

const STATES = {
  ...VALUE_STATES,
  sum: reducingState('sum', { ttl: TTL_MS }),
  map: mapState(string(), bytes(), { ttl: TTL_MS }),
  list: listState(bytes(), { ttl: TTL_MS, maxLength: ELEMENTS }),
};
type Holder = Owner<typeof STATES>;
const collectionOf = (index: number): string => keyAt(Math.floor(index / ELEMENTS));

/** Each writes one entry, or replaces it if it was written before, which `version` counts. */
const KINDS: Record<string, (owner: Holder, index: number, version: number) => Promise<unknown>> = {
  Values: (owner, index) => owner.value.put(keyAt(index), nextValue()),
  Sums: (owner, index) => owner.sum.add(keyAt(index), 1),
  'Maps of 10': (owner, index) =>
    owner.map.put(collectionOf(index), `field-${index % ELEMENTS}`, nextValue()),
  'Lists of 10': (owner, index) => owner.list.append(collectionOf(index), nextValue()),
  Timers: (owner, index, version) =>
    Promise.all([
      version > 0 && owner.deleteTimer(keyAt(index), index + version - 1),
      owner.setTimer(keyAt(index), index + version),
    ]),
};

/** From when one owner lets go until the next, on another server, has committed. Kafka's rebalance is not in it. */
export async function handOver(settings: Settings): Promise<void> {
  const rows: string[][] = [];
  for (const [kind, write] of Object.entries(KINDS)) {
    let flags: string[] | undefined;
    const flagsFor = (server: Server): string[] => {
      flags ??= repositoryFlags(server, '1d');
      return flags;
    };
    const cells = await withEbbstore(
      (first, firstServer) =>
        withEbbstore(
          (second, secondServer) => measure([first, second], [firstServer, secondServer], write, settings),
          flagsFor,
        ),
      flagsFor,
    );
    rows.push([kind, ...cells]);
  }
  printTable(
    `Planned hand-over of ${whole(settings.keys)} entries, 1% of them changed, through a directory`,
    [
      'Kind',
      'Median',
      'CPU',
      `After ${LONG_CHAIN.deltas} deltas of ${100 * LONG_CHAIN.share}%`,
      'CPU',
      'Bytes to read',
    ],
    rows,
  );
}

async function measure(
  clients: readonly Client[],
  servers: readonly Server[],
  write: (typeof KINDS)[string],
  { keys, rounds }: Settings,
): Promise<string[]> {
  let turn = 0;
  const client = (): Client => clients[turn % 2] as Client;
  let owner = await client().own(STORE, STATES);
  const versions = new Uint8Array(keys);
  let step = 0;
  /** A prime stride spreads the changes evenly, and meets each entry once before it meets any again. */
  const change = async (count: number): Promise<void> => {
    for (let left = count; left > 0; left -= TRANSACTION_WRITES) {
      await owner.transaction(() =>
        forEachIndex(Math.min(left, TRANSACTION_WRITES), () => {
          const index = (step++ * 7919) % keys;
          return write(owner, index, (versions[index] as number)++);
        }),
      );
    }
  };
  const move = async (): Promise<{ seconds: number; cpuSeconds: number }> => {
    await change(keys / 100);
    const last = nextValue();
    await owner.transaction(() => owner.value.put('last', last));
    await Promise.all(servers.map((server) => server.settle()));
    const cpuMs = (): number => servers.reduce((sum, server) => sum + server.cpuMs(), 0);
    const beforeMs = cpuMs();
    const seconds = await secondsOf(async () => {
      await owner.release();
      turn++;
      owner = await client().own(STORE, STATES);
      if (!last.equals((await owner.value.get('last')) ?? Buffer.of())) throw new Error('A write was lost');
      await owner.transaction(() => owner.value.put('last', nextValue()));
    });
    return { seconds, cpuSeconds: (cpuMs() - beforeMs) / 1000 };
  };
  const moves = async (): Promise<{ cells: string[]; sizeBytes: number }> => {
    const { totalBytes } = await client().checkpoints.take(STORE);
    const all: Awaited<ReturnType<typeof move>>[] = [];
    for (let round = 0; round < rounds; round++) all.push(await move());
    const cells = (['seconds', 'cpuSeconds'] as const).map(
      (field) => `${median(all.map((each) => each[field])).toFixed(2)} s`,
    );
    return { cells, sizeBytes: Number(totalBytes) };
  };

  await change(keys);
  const short = await moves();
  for (let delta = rounds; delta < LONG_CHAIN.deltas; delta++) {
    await change(keys * LONG_CHAIN.share);
    await client().checkpoints.take(STORE);
  }
  const long = await moves();
  owner.abandon();
  return [...short.cells, ...long.cells, `${(long.sizeBytes / short.sizeBytes).toFixed(1)}×`];
}

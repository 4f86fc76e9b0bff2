import { randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import { storeContents } from '../support/contents.js';
import { Workload } from '../support/workload.js';
import { checkpointContents, filesIn, idsOf, listedIn, manifestIn, take } from './support.js';

export interface Target {
  readonly root: string;
  readonly client: () => unknown;
  /** Runs the job with a fault at that step of its repository calls. Says whether the step was reached. */
  readonly withFault: (step: number, job: () => Promise<unknown>) => Promise<boolean>;
}

/** Takes, deletes and prunes at random. Each job is tried with a fault at every step, until it gets through. */
export async function checkUnderFaults(
  { root, client, withFault }: Target,
  seed: number,
  jobCount: number,
): Promise<void> {
  const workload = new Workload('s', seed);
  const takenFrom = new Map();
  let faults = 0;
  await workload.open(client());

  const checkAll = async (contents): Promise<void> => {
    for (const id of await idsOf(client())) {
      if (!takenFrom.has(id)) takenFrom.set(id, contents);
      expect(await checkpointContents(root, id), `checkpoint ${id}`).toEqual(takenFrom.get(id));
    }
  };
  const change = async (): Promise<void> => {
    await workload.step(client(), 8);
    // Or background cleanup could change the store between the checkpoint and the look at its contents.
    await client().call('Sweep', { store: 's' });
  };
  const addOne = async (): Promise<void> => {
    await change();
    await take(client(), workload.random(4) === 0);
    await checkAll(await storeContents(client(), 's'));
  };
  const jobs = [
    () => take(client()),
    (ids) =>
      client().call('DeleteCheckpoint', { checkpoint: { store: 's', id: ids[workload.random(ids.length)] } }),
    () => client().call('PruneCheckpoints', { store: 's', keep: 1 }),
    () => take(client(), true),
  ];

  for (let count = 0; count < jobCount; count++) {
    const job = jobs[count < jobs.length ? count : workload.random(jobs.length)];
    for (let step = 0; ; step++) {
      while ((await idsOf(client())).length < 3 || workload.random(3) === 0) await addOne();
      await change();
      const [contents, ids] = [await storeContents(client(), 's'), await idsOf(client())];
      const isReached = await withFault(step, () => job(ids));
      await checkAll(contents);
      if (!isReached) break;
      faults++;
    }
  }
  expect(faults).toBeGreaterThanOrEqual(4 * jobCount);

  // Each listed checkpoint also builds a store, and nothing is left that none needs.
  for (const id of await idsOf(client())) {
    await client().call('RestoreCheckpoint', {
      target: { store: 'copy', replace: true },
      sources: [{ store: 's', id }],
    });
    expect((await client().call('Verify', { store: 'copy' })).problems).toEqual([]);
  }
  await take(client());
  expect(filesIn(root)).toEqual(listedIn(root));
}

/**
 * Takes checkpoints that start a merge, under the default retention, with a fault at each step in turn. `settle`
 * waits for the merge to end or fail, and lets time pass.
 */
export async function checkMergesUnderFaults(
  { root, client, withFault }: Target,
  settle: () => Promise<void>,
  seed: number,
): Promise<void> {
  const workload = new Workload('s', seed);
  const takenFrom = new Map();
  const checked = new Set();
  await workload.open(client());
  await client().call('Open', { store: 's', states: [{ name: 'large', value: {} }] });
  const change = async () => {
    await workload.step(client(), 8);
    // Enough to make the chain stale.
    await client().execute('s', {
      state: 'large',
      put: { value: randomBytes(600_000) },
    });
    await client().call('Sweep', { store: 's' });
    return storeContents(client(), 's');
  };
  const checkAll = async (contents) => {
    expect(filesIn(root)).toEqual(expect.arrayContaining(listedIn(root)));
    for (const { id, files } of manifestIn(root).checkpoints.slice(1)) {
      if (!takenFrom.has(id)) takenFrom.set(id, contents);
      if (checked.size === checked.add(JSON.stringify([id, files])).size) continue;
      expect(await checkpointContents(root, id), `checkpoint ${id}`).toEqual(takenFrom.get(id));
    }
  };
  const chainLength = () => manifestIn(root).checkpoints.at(-1).files.length;
  const addOne = async () => {
    const contents = await change();
    await take(client());
    await settle();
    await checkAll(contents);
  };

  let step = 0;
  for (let isReached = true; isReached; step++) {
    do await addOne();
    while (chainLength() !== 2 || manifestIn(root).lastId < 4);
    const contents = await change();
    isReached = await withFault(step, () => take(client()).then(settle));
    await checkAll(contents);
  }
  expect(chainLength()).toBe(1);
  expect(step).toBeGreaterThan(20);
  // Thinning has deleted most checkpoints, and has kept more than the last three.
  const { checkpoints, lastId } = manifestIn(root);
  expect(checkpoints.length).toBeGreaterThan(3);
  expect(checkpoints.length).toBeLessThan(lastId / 2);
  await addOne();
  expect(filesIn(root)).toEqual(listedIn(root));
}

import { expect } from 'vitest';
import { storeContents } from '../support/contents.js';
import { Workload } from '../support/workload.js';
import { checkpointContents, filesIn, idsOf, listedIn, take } from './support.js';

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

import { expect, test } from 'vitest';
import { put, reasonOf, storeContents } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';
import { atStep, checkpointContents, idsOf, peerOf, STATES, take } from './support.js';

const JOBS = {
  publishing: (client, store) => take(client, false, store),
  pruning: (client, store) => client.call('PruneCheckpoints', { store, keep: 1 }),
  'deleting its newest checkpoint': (client, store) =>
    client.call('DeleteCheckpoint', { checkpoint: { store, id: '3' } }),
  dropping: (client, store) => client.call('DropStore', { store }),
};

test.each(Object.keys(JOBS))(
  'a server that is paused anywhere in %s cannot harm the next owner',
  async (job) => {
    const a = await InProcessServer.start({ repository: testDirectory(), deleteOnDrop: true });
    const b = await peerOf(a);
    for (let step = 0, isReached = true; isReached; step++) {
      const store = `s${step}`;
      await a.client.call('Open', { store, states: STATES });
      for (const [index, savepoint] of [false, false, false].entries()) {
        await a.client.execute(store, put('v', `${index}`, 'a'));
        await take(a.client, savepoint, store);
      }
      // Its next checkpoint is a base, which looks for orphans.
      await a.host.registry.serving(store).engine.changes.resumeFrom(undefined);
      await a.client.execute(store, put('v', 'late', 'a'));

      let owner: Awaited<ReturnType<typeof b.client.own>>;
      let listedAtClaim: string[];
      let uploaded: Promise<unknown>;
      let letPublish: () => void;
      const hit = atStep(a, step, async () => {
        owner = await b.client.own({ claim: { store, states: STATES } });
        listedAtClaim = await idsOf(b.client, store);
        await owner.run(put('v', 'k', 'b'), { commit: {} });
        // The new owner's file is in the repository, and not yet in the manifest, when the old server goes on.
        await new Promise<void>((reached) => {
          b.repository.intercept = async (call, _name, when) => {
            if (call !== 'upload' || when !== 'after') return;
            await new Promise<void>((resume) => {
              letPublish = resume;
              reached();
            });
          };
          uploaded = take(b.client, false, store);
        });
      });
      const reason = await reasonOf(JOBS[job](a.client, store));
      isReached = hit.reached;
      a.repository.intercept = b.repository.intercept = async () => {};
      if (!isReached) {
        expect([step > 3, reason]).toEqual([true, 'no failure']);
        break;
      }
      expect(['FENCED', 'no failure']).toContain(reason);
      const listed = await idsOf(b.client, store);
      expect(listed.at(-1)).toBe(listedAtClaim.at(-1));
      letPublish();
      await uploaded;
      for (const id of await idsOf(b.client, store))
        await b.client.call('VerifyCheckpoint', { checkpoint: { store, id } });
      expect(await checkpointContents(a.options.repository, '', store)).toEqual(
        await storeContents(b.client, store),
      );
      await owner.finish();
    }
  },
);

// Runs an operator's edit. The next claim of a claimed store may come to any server, and starts there from the newest
// checkpoint. No source can replay an edit, so a claimed store gets a checkpoint before the edit is answered.
import { waitAtMost } from '../base/clock.js';
import { type EbbError, toEbbError, withAdvice } from '../base/errors.js';
import type { Publisher } from '../checkpoint/publisher.js';
import { repositoryUnavailable } from '../checkpoint/repository/repository.js';
import type { Session } from '../state/session.js';
import { release } from '../store/edits/store-edits.js';
import type { WriteLock } from '../store/transactions/write-lock.js';
import type { Host } from './host.js';

/** How long an edit waits for the manifest to confirm that this server still holds the store. */
const CONFIRM_MS = 2000;
const TAKEN_MEANWHILE = 'The edit is not in that store. Make it again there.';

export interface Edited<T> {
  readonly value: T;
  /** Set if the edit is on this server's disk only. */
  readonly checkpointFailure: EbbError | undefined;
}

export function editStore<T>(
  host: Host,
  name: string,
  edit: (lock: WriteLock) => T | Promise<T>,
): Promise<Edited<T>> {
  return host.registry.use(name, async (store) => {
    await store.waitUntilUnowned();
    const publisher = store.isClaimed ? host.checkpoints?.publisherOf(store) : undefined;
    // The store may have moved since its owner left. If it has, this deposes the copy, which then refuses the edit.
    if (publisher)
      await waitAtMost(store.context.clock, CONFIRM_MS, Promise.allSettled([publisher.confirm()]));
    const value = await store.withAdminLock(edit);
    await store.engine.durable();
    return { value, checkpointFailure: publisher && (await publish(publisher)) };
  });
}

/** Returns a claimed store to shared use. `check` may throw to refuse. After a failure, it is safe to repeat. */
export function releaseStore(
  host: Host,
  name: string,
  check: (session: Session) => void,
): Promise<Edited<void>> {
  const { registry, checkpoints } = host;
  return registry.use(name, async (store) => {
    await store.waitUntilUnowned();
    const publisher = checkpoints?.publisherOf(store);
    // This keeps a claim from coming between the change to the manifest and the change to the store.
    await registry.exclusively(name, async () => {
      await store.withAdminLock(() => check(store.latest()));
      if (checkpoints && publisher) {
        // Other servers leave a shared store alone only while its holder has a lease.
        await checkpoints.context.lease.hold();
        await publisher.confirm();
        const { after } = await publisher.fence.update((manifest) => ({ ...manifest, ownerId: undefined }));
        if (after.ownerId !== undefined)
          throw repositoryUnavailable('the manifest changed during the release');
      }
      await store.withAdminLock(release);
    });
    await store.engine.durable();
    return { value: undefined, checkpointFailure: publisher && (await publish(publisher)) };
  });
}

/** Returns why the checkpoint failed, if it did. The schedule then tries again. */
async function publish(publisher: Publisher): Promise<EbbError | undefined> {
  try {
    await publisher.cover(publisher.store.lastCommit.revision);
    return undefined;
  } catch (thrown) {
    const error = toEbbError(thrown);
    if (error.reason === 'FENCED') throw withAdvice(error, TAKEN_MEANWHILE);
    return error;
  }
}

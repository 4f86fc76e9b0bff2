import type { CheckpointRef } from '../checkpoint/catalog.js';
import { KnownDamage } from '../checkpoint/known-damage.js';
import { currentCheckpoint, parentCheckpoint } from '../checkpoint/manifest/manifest.js';
import type { Publisher } from '../checkpoint/publisher.js';
import type { CheckpointSchedule } from './schedules/checkpoint-schedule.js';
import type { StoreRegistry } from './store-registry.js';

/**
 * Acts on the error with which reading checkpoints failed, and returns the damage that it shows. Retention stops
 * counting on a damaged checkpoint, and a store that this server holds stops building on it.
 */
export async function noteDamage(
  registry: StoreRegistry,
  checkpoints: CheckpointSchedule,
  read: readonly CheckpointRef[],
  error: unknown,
): Promise<KnownDamage[]> {
  const found: KnownDamage[] = [];
  for (const { store: name, id } of read) {
    const damage = new KnownDamage(name);
    if (!damage.note(error, id)) continue;
    found.push(damage);
    await checkpoints.catalog.disprove(damage);
    const store = registry.serving(name);
    // The caller must hear of the damage, and not that the repository is read-only or the store has moved.
    if (store) await Promise.allSettled([stopBuildingOn(damage, checkpoints.publisherOf(store))]);
  }
  return found;
}

async function stopBuildingOn(damage: KnownDamage, publisher: Publisher): Promise<void> {
  const manifest = await publisher.fence.confirm();
  const [parent, current] = [parentCheckpoint(manifest), currentCheckpoint(manifest)];
  const suspects = damage.suspectsIn(manifest);
  if (parent && suspects.length > 0) await publisher.distrust(suspects, damage.first);
  // Nothing builds on a savepoint, but a takeover would restore it, so even an idle store needs a new checkpoint.
  if (current && current !== parent && damage.affects(current)) await publisher.fence.forgetCheckpoint();
}

import { invalidOperation, quote } from '../../base/errors.js';
import { lastEpoch } from '../../state/metadata.js';
import { parseDescriptor } from '../../state/schema/descriptor.js';
import { applyDeclaration } from '../declare.js';
import type { WriteLock } from '../transactions/write-lock.js';
import { checkNotOwn } from './entry-edits.js';

/** The settings of a state's first TTL, besides its length. */
const DEFAULT_TTL = {
  updateType: 'on-create-and-write',
  visibility: 'never-return-expired',
  disableBackground: false,
  keepExpiredInSnapshots: false,
  incrementalEntries: 0,
};

/** Changes the length of a state's TTL as a declaration with `update` would, or removes the TTL. */
export async function changeTtl(lock: WriteLock, name: string, ttlMs: number | undefined): Promise<void> {
  checkNotOwn(name);
  const state = lock.store.latest().state(name);
  if (state.window)
    throw invalidOperation(
      `State ${quote(name)} has windows, which decide when its entries go. It takes no TTL.`,
    );
  const ttl = ttlMs === undefined ? undefined : { ...DEFAULT_TTL, ...state.ttl, ttlMs };
  const wanted = { ...state, ttl };
  await applyDeclaration(lock, {
    states: [parseDescriptor(wanted)],
    options: undefined,
    update: true,
  });
  // A declaration counts as replayable, since its program makes it again. No program repeats this change.
  lock.begin('write').run((session) => session.setState({ ...session.state(name) }));
}

/** Lets anyone write to the store again. */
export function release(lock: WriteLock): void {
  const { ownership } = lock.store.metadata;
  if (ownership.epoch === 0) return;
  const released = { epoch: 0, ownerId: '', releasedEpoch: lastEpoch(ownership) };
  lock.begin('write').run((session) => session.change({ ownership: released }));
}

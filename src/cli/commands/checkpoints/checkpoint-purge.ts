import type { Command } from 'commander';
import type { Checkpoint__Output } from '../../../gen/ebbstore/v1/Checkpoint.js';
import { type ConfirmOptions, confirm, yesOption } from '../../confirm.js';
import { type RemoteOptions, remoteCommand } from '../../connection.js';
import { usageError } from '../../failure.js';
import {
  forEachStore,
  heldMatching,
  isPattern,
  matching,
  noneMatches,
  type SelectionOptions,
  selectionOf,
  withStoreSelection,
} from '../../many-stores.js';
import { counted, note, type Outcome, reportOutcome, showSize } from '../../output.js';
import { Remote } from '../../remote.js';
import { listCheckpoints } from './checkpoint-listing.js';

type Options = RemoteOptions & ConfirmOptions & SelectionOptions;

export function addPurgeCommand(group: Command): void {
  const description =
    'Get erased keys out of the repository: take a full checkpoint, and delete all earlier ones.';
  withStoreSelection(remoteCommand(group, 'purge', description))
    .addOption(yesOption())
    .action(purge);
}

async function purge(named: string | undefined, options: Options): Promise<void> {
  const selection = selectionOf(named, options);
  if (selection === '') throw usageError("The store's name is empty.");
  const isMany = isPattern(selection);
  await Remote.with(options, async (remote) => {
    const checkpoints = await listCheckpoints(remote, isMany ? '' : selection);
    const stores = isMany ? await select(remote, selection, checkpoints) : [selection];
    await confirm(options, () => {
      const { length } = checkpoints.filter(({ store, savepoint }) => !savepoint && stores.includes(store));
      const whose = isMany ? counted(stores.length, 'store') : selection;
      return length > 0
        ? `Delete the whole history of ${whose}, which is ${counted(length, 'checkpoint')}?`
        : undefined;
    });
    if (isMany) await forEachStore(stores, options, (store) => purgeOne(remote, store));
    else reportOutcome(options, await purgeOne(remote, selection));
  });
}

/** Returns the server's stores that match, and the dropped ones that still have checkpoints. */
async function select(
  remote: Remote,
  pattern: string,
  checkpoints: readonly Checkpoint__Output[],
): Promise<string[]> {
  const listed = await remote.call('ListStores', { includeMissing: true }, Infinity);
  const missing = matching(
    pattern,
    listed.missing.map(({ store }) => store),
  );
  if (missing.length > 0) note(`Left out, since this server does not hold them: ${missing.join(', ')}.`);
  const live = new Set([
    ...missing,
    ...checkpoints.filter(({ current }) => current).map(({ store }) => store),
  ]);
  const dropped = matching(
    pattern,
    checkpoints.map(({ store }) => store),
  ).filter((store) => !live.has(store));
  const moved = listed.moved.filter((store) => !dropped.includes(store));
  const stores = [...new Set([...heldMatching(pattern, { ...listed, moved }), ...dropped])].sort();
  if (stores.length === 0) throw noneMatches('There is no store to purge', pattern);
  return stores;
}

async function purgeOne(remote: Remote, store: string): Promise<Outcome> {
  const { ids, savepointIds, ...purged } = await remote.call('PurgeCheckpoints', { store });
  const freedBytes = purged.freedBytes.toNumber();
  const savepoints = savepointIds.map((id) => `${store}@${id}`).join(', ');
  return {
    data: { store, ids, freedBytes, savepointIds },
    line:
      `Purged ${store}: deleted ${counted(ids.length, 'checkpoint')} of ${showSize(freedBytes)}.` +
      (savepoints && ` These savepoints may still hold erased keys: ${savepoints}.`),
  };
}

// `checkpoints restore`: one store from any checkpoints, or many stores, each from a checkpoint of its own.
import type { Command } from 'commander';
import { showTime } from '../../../base/text.js';
import type { CheckpointRef } from '../../../checkpoint/catalog.js';
import type { Checkpoint__Output } from '../../../gen/ebbstore/v1/Checkpoint.js';
import { lastMsOf, type Moment, parseMoment } from '../../arguments/moments.js';
import { parseCheckpointRef, repeated } from '../../arguments/parsers.js';
import { confirm } from '../../confirm.js';
import { remoteCommand } from '../../connection.js';
import { CommandFailure, ExitCode, usageError } from '../../failure.js';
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
import { counted, note, type Outcome, reportOutcome, showPositions, table } from '../../output.js';
import { Remote } from '../../remote.js';
import {
  confirmReplace,
  type RestoreOptions,
  restoredOutcome,
  targetOf,
  withRestoreOptions,
} from '../restore-options.js';
import { listCheckpoints, plainCheckpoint } from './checkpoint-listing.js';

interface Options extends RestoreOptions, SelectionOptions {
  readonly at?: Moment;
  readonly missing?: boolean;
}

export function addRestoreCommand(group: Command): void {
  const command = remoteCommand(group, 'restore', 'Build a store from checkpoints. Several are merged.');
  withRestoreOptions(withStoreSelection(command))
    .argument(
      '[checkpoints...]',
      "STORE@ID, or STORE for its newest (default: the store's own newest)",
      repeated(parseCheckpointRef),
    )
    .option(
      '--at <time>',
      "take the last checkpoint up to then: '20m ago', or '2026-03-01 09:00Z'",
      parseMoment,
    )
    .option('--missing', 'restore only stores that the repository holds and the server lacks')
    .action((named: string | undefined, sources: CheckpointRef[] | undefined, options: Options) => {
      const selection = selectionOf(named, options);
      const restore = isPattern(selection) || options.missing ? restoreMany : restoreOne;
      return restore(selection, sources ?? [], options);
    });
}

async function restoreOne(store: string, named: CheckpointRef[], options: Options): Promise<void> {
  const target = targetOf(store, options);
  const sources = named.length > 0 ? named : [{ store, id: '' }];
  if (options.at && sources.some(({ id }) => id !== ''))
    throw usageError('--at picks the checkpoint. Name its store without an id.');
  await Remote.with(options, async (remote) => {
    const atMs = await resolveAt(remote, options);
    if (atMs === undefined) {
      await confirmReplace(remote, store, options);
      return reportOutcome(
        options,
        restoredOutcome(store, await remote.call('RestoreCheckpoint', { target, sources })),
      );
    }
    const picked = await Promise.all(sources.map((source) => pick(remote, source.store, atMs)));
    await confirmReplace(remote, store, options, `, by ${picked.map(showWithPositions).join(' and ')}`);
    reportOutcome(options, await restoreFrom(remote, store, picked, options));
  });
}

async function restoreMany(pattern: string, named: CheckpointRef[], options: Options): Promise<void> {
  if (named.length > 0 || options.partition || options.partitioner || options.position) {
    throw usageError(
      'With --all, --missing or a pattern, each store is restored from its own checkpoint. ' +
        'Give no checkpoints, --partition or --position.',
    );
  }
  await Remote.with(options, async (remote) => {
    const atMs = await resolveAt(remote, options);
    const { stores, areMissing } = await select(remote, pattern, options);
    if (!options.replace && !options.missing) {
      throw usageError(
        areMissing
          ? `Only the repository holds ${counted(stores.length, 'such store')}. Give --missing to bring them here.`
          : `This would replace ${counted(stores.length, 'store')}. Give --replace.`,
      );
    }
    // What the question showed is restored, whatever is taken while it waits for its answer.
    const shown = new Map<string, Promise<Checkpoint__Output>>();
    await confirm(options, async () => {
      const rows: string[][] = [];
      for (const store of stores) {
        const picking = pick(remote, store, atMs);
        shown.set(store, picking);
        const picked = await picking.catch(() => undefined);
        rows.push([store, picked ? showWithPositions(picked) : 'no checkpoint, so this one will fail']);
      }
      for (const line of table([], rows)) note(line);
      const count = counted(stores.length, 'store');
      return areMissing
        ? `Restore ${count} here? Any other server that has one loses it.`
        : `Replace ${count}?`;
    });
    await forEachStore(stores, options, async (store) => {
      // Workers reconnect while this runs, and what they have written since must stay.
      if (options.missing && (await remote.call('ListStores', {})).stores.includes(store))
        return {
          data: { store, skipped: true },
          line: `Left ${store} as it is: it has come back meanwhile.`,
        };
      const picked = await (shown.get(store) ?? pick(remote, store, atMs));
      return restoreFrom(remote, store, [picked], { ...options, replace: true });
    });
  });
}

/**
 * Servers can share a repository, so its other stores are taken only with --missing, or if the server has none that
 * matches, as after a lost disk.
 */
async function select(
  remote: Remote,
  pattern: string,
  options: Options,
): Promise<{ stores: string[]; areMissing: boolean }> {
  const listed = await remote.call('ListStores', { includeMissing: true }, Infinity);
  const missing = matching(
    pattern,
    listed.missing.map(({ store }) => store),
  );
  const held = options.missing ? [] : heldMatching(pattern, listed);
  if (held.length === 0 && missing.length === 0)
    throw noneMatches(options.missing ? 'No store is missing' : 'There is no store', pattern);
  if (held.length === 0) return { stores: missing, areMissing: true };
  if (missing.length > 0)
    note(`Left out: ${counted(missing.length, 'store')} that only the repository holds. See --missing.`);
  return { stores: held, areMissing: false };
}

/** Resolves --at once, so that all stores go back to the same moment. */
async function resolveAt(remote: Remote, { at }: Options): Promise<number | undefined> {
  return at && lastMsOf(at, (await remote.call('DescribeServer', {})).nowMs.toNumber());
}

/** Returns the store's last checkpoint up to `atMs`, or with no time, the one that a claim would restore. */
async function pick(remote: Remote, store: string, atMs: number | undefined): Promise<Checkpoint__Output> {
  // To the server, an empty name means all stores.
  if (store === '') throw usageError("The store's name is empty.");
  const own = (await listCheckpoints(remote, store)).filter(({ rescued }) => !rescued);
  const picked = own.findLast(({ current, createdAtMs }) =>
    atMs === undefined ? current : createdAtMs.toNumber() <= atMs,
  );
  if (picked) return picked;
  const [oldest] = own;
  const detail =
    atMs !== undefined && oldest ? ` from ${showTime(atMs)} or before. Its oldest is ${show(oldest)}` : '';
  throw new CommandFailure(`${store} has no checkpoint${detail}.`, ExitCode.notFound, 'CHECKPOINT_NOT_FOUND');
}

async function restoreFrom(
  remote: Remote,
  store: string,
  picked: readonly Checkpoint__Output[],
  options: Options,
): Promise<Outcome> {
  const sources = picked.map(({ store, id }) => ({ store, id }));
  const restored = await remote.call('RestoreCheckpoint', { target: targetOf(store, options), sources });
  const { data, line } = restoredOutcome(store, restored, ` from ${picked.map(show).join(' and ')}`);
  return { data: { ...data, sources: picked.map(plainCheckpoint) }, line };
}

function show({ store, id, createdAtMs }: Checkpoint__Output): string {
  return `${store}@${id} of ${showTime(createdAtMs.toNumber())}`;
}

function showWithPositions(checkpoint: Checkpoint__Output): string {
  const positions = showPositions(checkpoint.positions);
  return positions ? `${show(checkpoint)} (${positions})` : show(checkpoint);
}

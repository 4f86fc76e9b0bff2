import type { Command } from 'commander';
import { showTime } from '../../base/text.js';
import type { CheckpointStatus__Output } from '../../gen/ebbstore/v1/CheckpointStatus.js';
import type { DescribeStoreResponse__Output } from '../../gen/ebbstore/v1/DescribeStoreResponse.js';
import type { Finding__Output } from '../../gen/ebbstore/v1/Finding.js';
import type { StateDescriptor__Output } from '../../gen/ebbstore/v1/StateDescriptor.js';
import type { StateInfo__Output } from '../../gen/ebbstore/v1/StateInfo.js';
import { declarationOf } from '../../server/codec/descriptor-messages.js';
import type { Descriptor } from '../../state/schema/descriptor.js';
import { toPlain } from '../../state/schema/plain-descriptor.js';
import { showWindow } from '../../state/schema/window-text.js';
import { type RemoteOptions, remoteCommand } from '../connection.js';
import { CommandFailure, ExitCode } from '../failure.js';
import {
  facts,
  paragraphs,
  plainPositions,
  report,
  showAge,
  showPositions,
  showSettings,
  showSize,
  table,
} from '../output.js';
import { Remote } from '../remote.js';
import { plainEvent, showKey } from './entries/entry-output.js';
import { glanceAtMissing, listMissing } from './missing-stores.js';

type Described = DescribeStoreResponse__Output;

interface StoreRow {
  readonly store: string;
  readonly states?: number;
  readonly entries?: number;
  readonly timers?: number;
  readonly diskBytes?: number;
  readonly owner?: string;
  readonly problem?: string;
}

type PlainState = ReturnType<typeof toPlain> &
  Record<'entries' | 'sizeBytes' | 'entriesCleanedUp' | 'cleanupLagMs', number> & { name: string };

export function addStoreCommands(program: Command): void {
  remoteCommand(program, 'stores', "List the server's stores, and those that only its repository holds.")
    .option('--missing', 'list only the stores that the repository holds and the server lacks')
    .action((options: RemoteOptions & { missing?: boolean }) =>
      options.missing ? listMissing(options) : stores(options),
    );
  remoteCommand(program, 'describe <store>', "Show a store's states, clocks, positions and findings.").action(
    describe,
  );
}

async function stores(options: RemoteOptions): Promise<void> {
  const rows: StoreRow[] = [];
  const missing = await Remote.with(options, async (remote) => {
    for (const store of (await remote.call('ListStores', {})).stores) {
      try {
        rows.push(rowOf(store, await remote.call('DescribeStore', { store })));
      } catch (error) {
        // A damaged store must not hide the others, and one may have been dropped meanwhile.
        if (!(error instanceof CommandFailure && error.reason)) throw error;
        if (error.exitCode !== ExitCode.notFound) rows.push({ store, problem: error.reason });
      }
    }
    // Scripts take each row for a store of this server.
    return options.json ? [] : glanceAtMissing(remote);
  });
  const cells = rows.map(({ store, states, entries, timers, diskBytes, owner, problem }) => [
    ...[store, states, entries, timers],
    ...[diskBytes === undefined ? undefined : showSize(diskBytes), owner, problem],
  ]);
  report(options, rows, () =>
    paragraphs(
      rows.length > 0
        ? table(['STORE', 'STATES', 'ENTRIES', 'TIMERS', 'ON DISK', 'OWNER', 'PROBLEM'], cells)
        : [missing.length > 0 ? 'No stores on this server.' : 'No stores.'],
      missing,
    ),
  );
}

function rowOf(store: string, described: Described): StoreRow {
  const { states, timers, diskBytes, checkpoints } = described;
  return {
    store,
    states: states.length,
    entries: states.reduce((sum, { entries }) => sum + entries.toNumber(), 0),
    timers: timers.toNumber(),
    diskBytes: diskBytes.toNumber(),
    owner: ownerOf(described),
    problem: checkpoints?.failure?.reason,
  };
}

function ownerOf({ owned, epoch }: Described): string {
  if (owned) return 'connected';
  return epoch.isZero() ? 'none' : 'disconnected';
}

async function describe(store: string, options: RemoteOptions): Promise<void> {
  const described = await Remote.with(options, (remote) => remote.call('DescribeStore', { store }));
  const { checkpoints, blockingTimer } = described;
  const states = described.states.map((info) => plainState(descriptorIn(info), info));
  const plain = {
    store,
    ...described.options,
    owner: ownerOf(described),
    epoch: described.epoch.toNumber(),
    diskBytes: described.diskBytes.toNumber(),
    lastWriteMs: described.lastWriteMs?.toNumber(),
    watermarkMs: described.watermarkMs?.toNumber(),
    eventClockMs: described.eventClockMs?.toNumber(),
    blockingTimer: blockingTimer ? plainEvent(blockingTimer) : undefined,
    timers: described.timers.toNumber(),
    queuedExpiries: described.queuedExpiries.toNumber(),
    positions: plainPositions(described.positions),
    checkpoints: checkpoints
      ? {
          ageMs: checkpoints.ageMs?.toNumber(),
          behind: checkpoints.behind,
          failure: checkpoints.failure?.message,
        }
      : undefined,
    states,
    findings: described.findings.map((finding) => ({ ...finding, state: finding.state || undefined })),
  };
  const heldBy = blockingTimer ? `, held by a timer of the key ${showKey(blockingTimer.key)}` : '';
  report(options, plain, () =>
    paragraphs(
      facts({
        Store: store,
        Owner: plain.epoch > 0 ? `${plain.owner} (epoch ${plain.epoch})` : plain.owner,
        'On disk': showSize(plain.diskBytes),
        'Last write': showTime(plain.lastWriteMs),
        Clock: plain.manualClock ? 'manual' : undefined,
        Watermark: showTime(plain.watermarkMs),
        'Watermark inputs': plain.watermarkInputs?.join(', ') || undefined,
        'Event clock': showTime(plain.eventClockMs)?.concat(heldBy),
        Timers: plain.timers,
        'Queued events': plain.queuedExpiries,
        Positions: showPositions(plain.positions),
        Checkpoint: checkpoints ? showCheckpoint(checkpoints) : undefined,
      }),
      states.length > 0 ? stateTable(described.states) : ['No states.'],
      ...described.findings.map(findingLines),
    ),
  );
}

function findingLines({ title, state, detail, remedy }: Finding__Output): string[] {
  return [`Needs attention: ${title}`, `  ${state || 'The store'}: ${detail}`, `  ${remedy}`];
}

function descriptorIn({ state }: StateInfo__Output): Descriptor {
  const request = { states: [state as StateDescriptor__Output], options: null, update: false };
  return declarationOf(request).states[0] as Descriptor;
}

function plainState(
  descriptor: Descriptor,
  { entries, sizeBytes, entriesCleanedUp, cleanupLagMs }: StateInfo__Output,
): PlainState {
  return {
    name: descriptor.name,
    ...toPlain(descriptor),
    entries: entries.toNumber(),
    sizeBytes: sizeBytes.toNumber(),
    entriesCleanedUp: entriesCleanedUp.toNumber(),
    cleanupLagMs: cleanupLagMs.toNumber(),
  };
}

function stateTable(states: readonly StateInfo__Output[]): string[] {
  const rows = states.map((info) => {
    const descriptor = descriptorIn(info);
    const { name, kind, ttl, entries, sizeBytes, entriesCleanedUp, cleanupLagMs, ...rest } = plainState(
      descriptor,
      info,
    );
    const { window, size: _size, gap: _gap, slide: _slide, ...settings } = rest;
    return [
      ...[
        name,
        kind,
        showWindow(descriptor),
        ttl ?? (window ? undefined : 'none'),
        entries,
        showSize(sizeBytes),
      ],
      ...[entriesCleanedUp, showAge(cleanupLagMs || undefined), showSettings(settings) || undefined],
    ];
  });
  return table(
    ['STATE', 'KIND', 'WINDOW', 'TTL', 'ENTRIES', 'SIZE', 'CLEANED UP', 'CLEANUP LAG', 'SETTINGS'],
    rows,
  );
}

function showCheckpoint({ ageMs, behind, failure }: CheckpointStatus__Output): string {
  const last = ageMs
    ? `${showAge(ageMs.toNumber())} ago, ${behind ? 'changed since' : 'up to date'}`
    : 'none yet';
  return failure ? `${last}. The last attempt failed: ${failure.message}` : last;
}

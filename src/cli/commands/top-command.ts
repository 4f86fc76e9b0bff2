import type { Command } from 'commander';
import { bytesToJson } from '../../base/text.js';
import type { DescribeSkewResponse__Output } from '../../gen/ebbstore/v1/DescribeSkewResponse.js';
import { count, parsedBy } from '../arguments/parsers.js';
import { type RemoteOptions, remoteCommand } from '../connection.js';
import { counted, paragraphs, report, showCount, showShare, showSize, table } from '../output.js';
import { Remote } from '../remote.js';
import { plainNamespace, showKey, showNamespace } from './entries/entry-output.js';

const SCOPE = 'Only keys that were used since the server opened the store are listed.';

interface Skew extends DescribeSkewResponse__Output {
  readonly state: string;
}

export function addTopCommand(program: Command): void {
  remoteCommand(program, 'top <store> [state]', 'Show the hottest keys and the largest collections.')
    .option('--limit <count>', 'how many of each to show', parsedBy(count), 10)
    .action(top);
}

async function top(
  store: string,
  named: string | undefined,
  options: RemoteOptions & { limit: number },
): Promise<void> {
  const skews: Skew[] = [];
  await Remote.with(options, async (remote) => {
    const states =
      named === undefined
        ? (await remote.call('DescribeStore', { store })).states.flatMap(({ state }) => state?.name ?? [])
        : [named];
    for (const state of states) {
      const skew = await remote.call('DescribeSkew', { store, state });
      for (const list of [skew.hotKeys, skew.largestCollections]) list.splice(options.limit);
      skews.push({ state, ...skew });
    }
  });
  report(options, skews.map(plainSkew), () =>
    skews.length > 0 ? paragraphs(...skews.map(skewLines), [SCOPE]) : 'No states.',
  );
}

function plainSkew({ state, operations, hotKeys, largestCollections, shardEntries }: Skew): object {
  return {
    state,
    operations: operations.toNumber(),
    hotKeys: hotKeys.map((hot) => ({ key: bytesToJson(hot.key), operations: hot.operations.toNumber() })),
    largestCollections: largestCollections.map(({ key, namespace, entries, sizeBytes }) => ({
      key: bytesToJson(key),
      namespace: plainNamespace(namespace),
      entries: entries.toNumber(),
      sizeBytes: sizeBytes.toNumber(),
    })),
    shardEntries: shardEntries.map((entries) => entries.toNumber()),
  };
}

function skewLines({ state, operations, hotKeys, largestCollections, shardEntries }: Skew): string[] {
  const shards = shardEntries.map((entries) => entries.toNumber());
  const spread = `entries per shard from ${showCount(Math.min(...shards))} to ${showCount(Math.max(...shards))}`;
  const hot = hotKeys.map(({ key, operations: own }) => [
    showKey(key),
    own.toNumber(),
    showShare(own.toNumber(), operations.toNumber()),
  ]);
  const large = largestCollections.map(({ key, namespace, entries, sizeBytes }) => [
    showKey(key),
    showNamespace(namespace),
    entries.toNumber(),
    showSize(sizeBytes.toNumber()),
  ]);
  const tables = paragraphs(
    hot.length > 0 ? table(['HOT KEY', 'OPERATIONS', 'SHARE'], hot) : [],
    large.length > 0 ? table(['LARGE COLLECTION', 'NAMESPACE', 'ENTRIES', 'SIZE'], large) : [],
  );
  return [
    `${state}: ${counted(operations.toNumber(), 'recent operation')}, ${spread}`,
    ...tables.map((line) => line && `  ${line}`),
  ];
}

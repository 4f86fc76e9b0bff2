// Writes a source as JSON Lines, as `docs/guides/import-and-export.md` describes them.
import { bytesToJson, jsonLine } from '../../base/text.js';
import { decodeWindow } from '../../state/encoding/window-records.js';
import { positionToJson } from '../../state/positions.js';
import { toPlain } from '../../state/schema/plain-descriptor.js';
import type { ExpiryRecord, LogicalRecord } from '../../state/transfer/logical-records.js';
import { type Header, isExpired, type Source } from '../source.js';
import { payloadToJson } from './json-values.js';

export const LINES_VERSION = 1;

/** Yields the export's lines. The last is an `end` line, by which an import detects a truncated file. */
export async function* exportLines({ header, batches }: Source): AsyncGenerator<string, void> {
  const { store, options, clockMs, progress, epoch, positions, states } = header;
  yield jsonLine({
    type: 'store',
    version: LINES_VERSION,
    name: store,
    ...options,
    clockMs,
    ...progress,
    epoch,
    positions: positions.map(positionToJson),
  });
  for (const state of states) yield jsonLine({ type: 'state', name: state.name, ...toPlain(state) });
  for await (const batch of batches) yield batch.map((record) => jsonLine(lineOf(header, record))).join('');
  yield jsonLine({ type: 'end' });
}

function lineOf(header: Header, record: LogicalRecord): object {
  const { type } = record;
  const key = bytesToJson(record.key.asBuffer());
  const namespace = record.namespace.length > 0 ? bytesToJson(record.namespace.asBuffer()) : undefined;
  if (type === 'timer') return { type, key, namespace, time: record.timeDomain, timeMs: record.timeMs };

  const { state, timestampMs } = record;
  if (type === 'expiry' && state.window)
    return { type: 'window', state: state.name, key, namespace, ...windowOf(record) };
  const mapKey = state.kind.type === 'map' ? bytesToJson(record.mapKey.asBuffer()) : undefined;
  const line = {
    type,
    state: state.name,
    key,
    namespace,
    mapKey,
    value: payloadToJson(state.kind, record.payload.asBuffer()),
    timestampMs,
  };
  if (type === 'expiry') return { ...line, expiresAtMs: record.expiresAtMs };
  return {
    ...line,
    ttlMs: record.ownTtlMs,
    renewedMs: record.renewedMs,
    ...(record.window ??
      (state.kind.type === 'list' && { sequence: record.sequence, appended: record.appended })),
    expired: isExpired(header, record) || undefined,
  };
}

function windowOf({ state, timestampMs: startMs, payload }: ExpiryRecord): object {
  const { endMs, isLate, elements } = decodeWindow(state, startMs, payload);
  const entries = elements.map(({ timeMs, payload }) => ({
    value: payloadToJson(state.kind, payload.asBuffer()),
    timestampMs: timeMs,
  }));
  return { startMs, endMs, late: isLate || undefined, entries };
}

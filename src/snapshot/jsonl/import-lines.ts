// `jsonl/` converts stores to and from JSON Lines, as `docs/guides/import-and-export.md` describes. To import, this
// file takes lines from `split-lines.ts`, validates them with `line-schemas.ts`, and writes them to a StoreBuilder.
// `export-lines.ts` turns a Source into lines. Both directions convert keys and values with `json-values.ts`.
import { z } from 'zod';
import { checkFormatVersion, messageOf, quote } from '../../base/errors.js';
import { DEFAULT_FUTURE_MS } from '../../base/limits.js';
import { firstProblem } from '../../base/problems.js';
import { EMPTY_SLICE } from '../../base/slices/slice.js';
import { encodeWindow } from '../../state/encoding/window-records.js';
import { setPosition } from '../../state/positions.js';
import { capOf, closesWindows, parseOptions, type State } from '../../state/schema/descriptor.js';
import { checkJson } from '../../state/schema/json-codec.js';
import { fromPlain, plainDescriptorSchema } from '../../state/schema/plain-descriptor.js';
import { setTimer } from '../../state/timers/timers.js';
import { EntryImporter, importExpiry } from '../../state/transfer/import-records.js';
import type { EntryRecord, ExpiryRecord } from '../../state/transfer/logical-records.js';
import { livenessOf } from '../../state/ttl/ttl.js';
import { leadMs } from '../../state/windows/window-clock.js';
import type { StoreBuilder } from '../../store/builder/store-builder.js';
import { addState } from '../../store/declare.js';
import { checkRecord } from '../format/check-record.js';
import { LINES_VERSION } from './export-lines.js';
import { linesOf, type StateLines, storeLine, timerLine, typeOfLine } from './line-schemas.js';
import { splitLines } from './split-lines.js';

export interface Imported {
  readonly store: string;
  readonly entries: number;
  /** How many of the entries had already expired. */
  readonly expired: number;
}

type Fields = Record<string, unknown>;

const utf8 = new TextDecoder('utf-8', { fatal: true });
const LONE_CARRIAGE_RETURN = /\r(?!\r*$)/;
const NOT_AN_ARRAY = "a line must be one JSON object. To turn an array into lines, use jq -c '.[]'";

/** Fills the builder from the lines. For a bad line, it throws an error that gives the line number and the cause. */
export async function importLines(
  builder: StoreBuilder,
  chunks: AsyncIterable<Buffer>,
  nowMs: number,
): Promise<Imported> {
  const importer = new Importer(builder, nowMs);
  let lineNumber = 1;
  try {
    for await (const lines of splitLines(chunks)) {
      for (const line of lines) {
        for (const text of utf8.decode(line).split(LONE_CARRIAGE_RETURN)) {
          if (text.trimStart().startsWith('[')) throw new Error(NOT_AN_ARRAY);
          if (text.trim() !== '') importer.add(JSON.parse(text));
          lineNumber++;
        }
      }
      await builder.spill();
    }
  } catch (cause) {
    if (cause instanceof Error && 'syscall' in cause) throw cause;
    throw new Error(`Line ${lineNumber}: ${problemOf(cause).replace(/\.$/, '')}.`, { cause });
  }
  return importer.finish();
}

function problemOf(cause: unknown): string {
  if (cause instanceof z.ZodError) return firstProblem(cause);
  if (cause instanceof SyntaxError)
    return `it is not JSON (${cause.message}). Write one whole object on each line`;
  const isBadText =
    cause instanceof Error && 'code' in cause && cause.code === 'ERR_ENCODING_INVALID_ENCODED_DATA';
  return isBadText ? 'it is not UTF-8. Save the file in that encoding' : messageOf(cause);
}

class Importer {
  private readonly states = new Map<string, { state: State; lines: StateLines }>();
  private readonly imported = { store: 'import', entries: 0, expired: 0 };
  private isFirstLine = true;
  /** A store line with a `version` marks the input as an export, which must then finish with an `end` line. */
  private end: 'optional' | 'awaited' | 'seen' = 'optional';
  private readonly entries: EntryImporter;

  constructor(
    private readonly builder: StoreBuilder,
    private readonly nowMs: number,
  ) {
    builder.session.nowMs = nowMs;
    this.entries = new EntryImporter(builder.session, 0);
  }

  add(json: unknown): void {
    const { type, ...fields } = typeOfLine.parse(json);
    if (this.end === 'seen') throw new Error('it comes after the end line');
    if (type === 'store') this.setStore(fields);
    else if (type === 'state') this.addState(fields);
    else if (type === 'timer') this.addTimer(fields);
    else if (type === 'entry') this.addEntry(fields);
    else if (type === 'expiry') this.addExpiry(fields);
    else if (type === 'window') this.addWindow(fields);
    else this.end = 'seen';
    this.isFirstLine = false;
  }

  finish(): Imported {
    if (this.isFirstLine) throw new Error('The input has no lines.');
    if (this.end === 'awaited')
      throw new Error('The export is cut short: its last line, {"type":"end"}, is missing.');
    return this.imported;
  }

  private setStore(fields: Fields): void {
    if (!this.isFirstLine) throw new Error('a store line must be the first line');
    checkFormatVersion('The export', Number(fields.version ?? 0) || 0, LINES_VERSION);
    const {
      version,
      name,
      clockMs,
      inputs,
      watermarkMs,
      eventClockMs,
      reachedMs,
      floors,
      epoch,
      positions,
      ...options
    } = storeLine.parse(fields);
    const { session } = this.builder;
    if ((eventClockMs ?? -Infinity) > (watermarkMs ?? -Infinity))
      throw new Error('eventClockMs is beyond watermarkMs');
    if (version !== undefined) this.end = 'awaited';
    this.imported.store = name;
    session.nowMs = clockMs ?? (options.manualClock ? 0 : this.nowMs);
    const progress = { inputs, watermarkMs, eventClockMs, reachedMs, floors };
    session.change({ options: parseOptions(options), progress, ownership: { epoch, ownerId: '' } });
    this.checkTime('clockMs', clockMs);
    this.checkTime('watermarkMs', watermarkMs);
    this.checkTime('reachedMs', reachedMs);
    for (const input of inputs) this.checkTime('timeMs', input.timeMs);
    if (new Set(positions.map(({ source }) => source)).size < positions.length)
      throw new Error('a source has two positions');
    for (const position of positions) setPosition(session, { type: 'setPosition', ...position });
  }

  private addState({ name, ...fields }: Fields): void {
    const descriptor = fromPlain(
      z.object({ name: z.string() }).parse({ name }).name,
      plainDescriptorSchema.parse(fields),
    );
    if (this.states.has(descriptor.name))
      throw new Error(`state ${quote(descriptor.name)} is declared twice`);
    // With `isBeingTrimmed`, a list that gets more elements than its cap keeps the last ones, as in a live store.
    const state = {
      ...addState(this.builder.session, descriptor),
      isBeingTrimmed: capOf(descriptor) < Infinity,
    };
    this.builder.session.setState(state);
    this.states.set(state.name, { state, lines: linesOf(state) });
  }

  private addTimer(fields: Fields): void {
    const { time, ...line } = timerLine.parse(fields);
    const timer = { type: 'timer', ...line, timeDomain: time } as const;
    checkRecord(timer);
    this.checkNotSeconds('timeMs', timer.timeMs);
    setTimer(this.builder.session, timer, timer);
  }

  private addEntry(fields: Fields): void {
    const { session } = this.builder;
    const { state, lines } = this.stateOf(fields);
    const {
      key,
      namespace,
      mapKey = EMPTY_SLICE,
      value,
      timestampMs,
      ttlMs,
      sequence,
      appended,
      renewedMs,
      endMs,
      dueMs,
    } = lines.entry.parse(fields);
    const isList = state.kind.type === 'list' && !state.window;
    const record: EntryRecord = {
      type: 'entry',
      state,
      key,
      namespace,
      mapKey,
      sequence: sequence ?? 0,
      appended: appended ?? (isList ? 1 : 0),
      timestampMs: timestampMs ?? session.nowMs,
      ownTtlMs: ttlMs,
      renewedMs: state.expiresWhole && (renewedMs ?? timestampMs ?? session.nowMs),
      window: endMs === undefined || dueMs === undefined ? undefined : { endMs, dueMs },
      payload: value,
    };
    checkRecord(record);
    checkJson(state, value, mapKey);
    this.checkTime('timestampMs', timestampMs);
    this.checkTime('renewedMs', renewedMs);
    if (isList && sequence === undefined) this.entries.addAtEnd(state, record);
    else if (!this.entries.add(state, record)) {
      throw new Error(
        isList
          ? 'its numbers clash with an earlier element of its list'
          : 'an earlier line has the same entry',
      );
    }
    this.imported.entries++;
    if (livenessOf(session, state, record) === 'expired') this.imported.expired++;
  }

  private addExpiry(fields: Fields): void {
    const { state, lines } = this.stateOf(fields);
    if (!state.notifyOnExpiry) throw new Error(`state ${quote(state.name)} does not notify on expiry`);
    const { mapKey = EMPTY_SLICE, value: payload, ...line } = lines.expiry.parse(fields);
    checkJson(state, payload, mapKey);
    this.queue({ ...line, type: 'expiry', state, mapKey, serial: 0, payload });
  }

  private addWindow(fields: Fields): void {
    const { state, lines } = this.stateOf(fields);
    if (!closesWindows(state)) throw new Error(`state ${quote(state.name)} has no windows that close`);
    const { key, namespace, startMs, endMs, late = false, entries } = lines.window.parse(fields);
    for (const { value } of entries) checkJson(state, value);
    const elements = entries.map(({ value, timestampMs }) => ({ timeMs: timestampMs, payload: value }));
    const payload = encodeWindow(state, { startMs, endMs, isLate: late, elements });
    const times = { timestampMs: startMs, expiresAtMs: endMs - leadMs(state) };
    this.queue({ type: 'expiry', state, key, namespace, mapKey: EMPTY_SLICE, serial: 0, ...times, payload });
  }

  private queue(record: ExpiryRecord): void {
    checkRecord(record);
    importExpiry(this.builder.session, record.state, record);
  }

  private stateOf({ state }: Fields): { state: State; lines: StateLines } {
    if (typeof state !== 'string') throw new Error('"state" must name the state that the line belongs to');
    const known = this.states.get(state);
    if (!known) throw new Error(`no earlier line declares state ${quote(state)}`);
    return known;
  }

  /**
   * Refuses a time that looks like the wrong unit, except in an export. A time in microseconds would make an entry
   * live for ever, or a watermark wipe the store.
   */
  private checkTime(field: string, timeMs: number | undefined): void {
    if (timeMs === undefined || this.end !== 'optional') return;
    this.checkNotSeconds(field, timeMs);
    const { options } = this.builder.session.metadata;
    const presentMs = Math.max(this.nowMs, options.manualClock ? this.builder.session.nowMs : 0);
    if (timeMs <= presentMs + DEFAULT_FUTURE_MS) return;
    throw new Error(
      `"${field}" is ${timeMs}, which is in the future. Times are in milliseconds. ` +
        'If this comes from an export, keep its first line, with "version", and its end line',
    );
  }

  /** A time in seconds reads as early 1970, so its entry would be dropped as expired, or its timer fire at once. */
  private checkNotSeconds(field: string, timeMs: number): void {
    if (this.end !== 'optional' || this.builder.session.metadata.options.manualClock) return;
    if (timeMs >= 1e9 && timeMs < 1e10)
      throw new Error(`"${field}" is ${timeMs}, which looks like seconds. Times are in milliseconds`);
  }
}

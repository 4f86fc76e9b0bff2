// Decodes each kind of action of an operation. A malformed one throws a RangeError.

import { NO_BYTES } from '../../base/bytes.js';
import { EbbError, invalidOperation } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { EMPTY_SLICE, type Slice } from '../../base/slices/slice.js';
import type { AckEvents__Output } from '../../gen/ebbstore/v1/AckEvents.js';
import type { Add__Output } from '../../gen/ebbstore/v1/Add.js';
import type { AdvanceWatermark__Output } from '../../gen/ebbstore/v1/AdvanceWatermark.js';
import type { Append__Output } from '../../gen/ebbstore/v1/Append.js';
import type { Expect__Output } from '../../gen/ebbstore/v1/Expect.js';
import type { Get__Output } from '../../gen/ebbstore/v1/Get.js';
import type { Operation__Output } from '../../gen/ebbstore/v1/Operation.js';
import type { PollEvents__Output } from '../../gen/ebbstore/v1/PollEvents.js';
import type { Put__Output } from '../../gen/ebbstore/v1/Put.js';
import type { Range__Output } from '../../gen/ebbstore/v1/Range.js';
import type { Remove__Output } from '../../gen/ebbstore/v1/Remove.js';
import type { Replace__Output } from '../../gen/ebbstore/v1/Replace.js';
import type { SetClock__Output } from '../../gen/ebbstore/v1/SetClock.js';
import type { SetPosition__Output } from '../../gen/ebbstore/v1/SetPosition.js';
import { TimeDomain } from '../../gen/ebbstore/v1/TimeDomain.js';
import type { Timer__Output } from '../../gen/ebbstore/v1/Timer.js';
import type { Touch__Output } from '../../gen/ebbstore/v1/Touch.js';
import type { Action, Timer } from '../../state/operations/operation.js';
import { tagsOf } from './contract.js';
import type { WireReader } from './wire-reader.js';

const ACK_EVENTS = tagsOf<AckEvents__Output>('AckEvents');
const ADD = tagsOf<Add__Output>('Add');
const ADVANCE_WATERMARK = tagsOf<AdvanceWatermark__Output>('AdvanceWatermark');
const APPEND = tagsOf<Append__Output>('Append');
const EXPECT = tagsOf<Expect__Output>('Expect');
const GET = tagsOf<Get__Output>('Get');
const OPERATION = tagsOf<Operation__Output>('Operation');
const POLL_EVENTS = tagsOf<PollEvents__Output>('PollEvents');
const PUT = tagsOf<Put__Output>('Put');
const RANGE = tagsOf<Range__Output>('Range');
const REMOVE = tagsOf<Remove__Output>('Remove');
const REPLACE = tagsOf<Replace__Output>('Replace');
const SET_CLOCK = tagsOf<SetClock__Output>('SetClock');
const SET_POSITION = tagsOf<SetPosition__Output>('SetPosition');
const TIMER = tagsOf<Timer__Output>('Timer');
const TOUCH = tagsOf<Touch__Output>('Touch');

/** The decoder of each action's message, by the tag of the action's field in Operation. */
export const ACTION_DECODERS = new Map<number, (reader: WireReader) => Action>([
  [OPERATION.get, (reader) => ({ type: 'get', mapKey: onlyBytes(reader, GET.mapKey) })],
  [OPERATION.put, decodePut],
  [OPERATION.add, decodeAdd],
  [OPERATION.append, (reader) => ({ type: 'append', values: repeatedBytes(reader, APPEND.values) })],
  [OPERATION.range, decodeRange],
  [OPERATION.replace, (reader) => ({ type: 'replace', values: repeatedBytes(reader, REPLACE.values) })],
  [
    OPERATION.remove,
    (reader) => ({ type: 'remove', mapKey: onlyBytes(reader, REMOVE.mapKey) ?? EMPTY_SLICE }),
  ],
  [OPERATION.clear, withoutFields({ type: 'clear' })],
  [OPERATION.expect, decodeExpect],
  [OPERATION.touch, (reader) => ({ type: 'touch', mapKey: onlyBytes(reader, TOUCH.mapKey) })],
  [OPERATION.setTimer, (reader) => ({ type: 'setTimer', timer: decodeTimer(reader) })],
  [OPERATION.deleteTimer, (reader) => ({ type: 'deleteTimer', timer: decodeTimer(reader) })],
  [
    OPERATION.pollEvents,
    (reader) => ({ type: 'pollEvents', limit: onlyNumber(reader, POLL_EVENTS.limit) >>> 0 }),
  ],
  [
    OPERATION.ackEvents,
    (reader) => ({ type: 'ackEvents', tokens: repeatedBytes(reader, ACK_EVENTS.tokens) }),
  ],
  [OPERATION.advanceWatermark, decodeAdvanceWatermark],
  [OPERATION.setClock, (reader) => ({ type: 'setClock', timeMs: onlyNumber(reader, SET_CLOCK.timeMs) })],
  [OPERATION.setPosition, decodeSetPosition],
  [OPERATION.commit, withoutFields({ type: 'commit' })],
  [OPERATION.rollback, withoutFields({ type: 'rollback' })],
  [OPERATION.eraseKey, withoutFields({ type: 'eraseKey' })],
]);

function decodePut(reader: WireReader): Action {
  let value = EMPTY_SLICE;
  let mapKey: Slice | undefined;
  let ifAbsent = false;
  let ifNewer = false;
  while (reader.hasMore) {
    const tag = reader.number();
    if (tag === PUT.value) value = reader.slice();
    else if (tag === PUT.mapKey) mapKey = reader.slice();
    else if (tag === PUT.ifAbsent) ifAbsent = reader.bool();
    else if (tag === PUT.ifNewer) ifNewer = reader.bool();
    else reader.skip(tag);
  }
  return { type: 'put', value, mapKey, ifAbsent, ifNewer };
}

function decodeAdd(reader: WireReader): Action {
  let term: bigint | number = 0;
  let mapKey: Slice | undefined;
  let count = 0;
  while (reader.hasMore) {
    const tag = reader.number();
    if (tag === ADD.int64Value || tag === ADD.doubleValue) {
      term = tag === ADD.int64Value ? reader.sint64() : reader.double();
      count++;
    } else if (tag === ADD.mapKey) mapKey = reader.slice();
    else reader.skip(tag);
  }
  if (count === 1) return { type: 'add', term, mapKey };
  throw invalidOperation('add takes exactly one of int64_value and double_value.');
}

function decodeRange(reader: WireReader): Action {
  let fromMapKey: Slice | undefined;
  let toMapKey: Slice | undefined;
  let fromTimeMs: number | undefined;
  let toTimeMs: number | undefined;
  let reverse = false;
  let limit = 0;
  let pageToken = NO_BYTES;
  let countOnly = false;
  while (reader.hasMore) {
    const tag = reader.number();
    if (tag === RANGE.fromMapKey) fromMapKey = reader.slice();
    else if (tag === RANGE.toMapKey) toMapKey = reader.slice();
    else if (tag === RANGE.fromTimeMs) fromTimeMs = reader.number();
    else if (tag === RANGE.toTimeMs) toTimeMs = reader.number();
    else if (tag === RANGE.reverse) reverse = reader.bool();
    else if (tag === RANGE.limit) limit = reader.number() >>> 0;
    else if (tag === RANGE.pageToken) pageToken = reader.bytes();
    else if (tag === RANGE.countOnly) countOnly = reader.bool();
    else reader.skip(tag);
  }
  return { type: 'range', fromMapKey, toMapKey, fromTimeMs, toTimeMs, reverse, limit, pageToken, countOnly };
}

function decodeExpect(reader: WireReader): Action {
  let mapKey: Slice | undefined;
  let value: Slice | undefined;
  while (reader.hasMore) {
    const tag = reader.number();
    if (tag === EXPECT.mapKey) mapKey = reader.slice();
    else if (tag === EXPECT.value) value = reader.slice();
    else reader.skip(tag);
  }
  return { type: 'expect', mapKey, value };
}

function decodeTimer(reader: WireReader): Timer {
  let timeDomain = 0;
  let timeMs = 0;
  while (reader.hasMore) {
    const tag = reader.number();
    if (tag === TIMER.timeDomain) timeDomain = reader.number();
    else if (tag === TIMER.timeMs) timeMs = reader.number();
    else reader.skip(tag);
  }
  if (timeDomain < 0 || timeDomain > TimeDomain.TIME_DOMAIN_EVENT)
    throw invalidOperation(`${timeDomain} is not a time_domain.`);
  return { timeDomain: timeDomain === TimeDomain.TIME_DOMAIN_EVENT ? 'event' : 'processing', timeMs };
}

function decodeAdvanceWatermark(reader: WireReader): Action {
  let input = '';
  let timeMs: number | undefined;
  let idle: Buffer | undefined;
  while (reader.hasMore) {
    const tag = reader.number();
    if (tag === ADVANCE_WATERMARK.input) input = reader.string();
    else if (tag === ADVANCE_WATERMARK.timeMs) timeMs = reader.number();
    else if (tag === ADVANCE_WATERMARK.idle) idle = reader.bytes();
    else reader.skip(tag);
  }
  if ((timeMs === undefined) === (idle === undefined)) {
    throw invalidOperation('advance_watermark takes exactly one of time_ms and idle.');
  }
  return { type: 'advanceWatermark', input, progress: timeMs ?? 'idle' };
}

function decodeSetPosition(reader: WireReader): Action {
  let source = '';
  let offset = 0n;
  let expectedOffset: bigint | undefined;
  while (reader.hasMore) {
    const tag = reader.number();
    if (tag === SET_POSITION.source) source = reader.string();
    else if (tag === SET_POSITION.offset) offset = reader.int64();
    else if (tag === SET_POSITION.expectedOffset) expectedOffset = reader.int64();
    else reader.skip(tag);
  }
  return { type: 'setPosition', source, offset, expectedOffset };
}

/** Returns the decoder of an action with no fields. It still reads the message, which may be malformed. */
function withoutFields(action: Action): (reader: WireReader) => Action {
  return (reader) => {
    while (reader.hasMore) reader.skip(reader.number());
    return action;
  };
}

function onlyBytes(reader: WireReader, tag: number): Slice | undefined {
  let value: Slice | undefined;
  while (reader.find(tag)) value = reader.slice();
  return value;
}

function onlyNumber(reader: WireReader, tag: number): number {
  let value = 0;
  while (reader.find(tag)) value = reader.number();
  return value;
}

function repeatedBytes(reader: WireReader, tag: number): Slice[] {
  const items: Slice[] = [];
  while (reader.find(tag)) {
    if (items.push(reader.slice()) <= LIMITS.itemsPerOperation) continue;
    throw new EbbError(
      'TOO_LARGE',
      `An operation takes at most ${LIMITS.itemsPerOperation} values or tokens.`,
    );
  }
  return items;
}

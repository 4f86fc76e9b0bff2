// Converts the core's results to the contract's messages.

import Long from 'long';
import { Slice } from '../../base/slices/slice.js';
import type { Entry as EntryMessage } from '../../gen/ebbstore/v1/Entry.js';
import type { Event as EventMessage } from '../../gen/ebbstore/v1/Event.js';
import { Outcome } from '../../gen/ebbstore/v1/Outcome.js';
import type { Position__Output, Position as PositionMessage } from '../../gen/ebbstore/v1/Position.js';
import type { Result as ResultMessage } from '../../gen/ebbstore/v1/Result.js';
import { TimeDomain } from '../../gen/ebbstore/v1/TimeDomain.js';
import type { Entry, Event, Position, Result } from '../../state/operations/operation.js';
import { codeOf } from './status.js';

const DONE: ResultMessage = {};

export function resultMessage(result: Result): ResultMessage {
  const { asOfMs } = result;
  return asOfMs === undefined ? bodyMessage(result) : { ...bodyMessage(result), asOfMs };
}

function bodyMessage(result: Result): ResultMessage {
  switch (result.type) {
    case 'done':
      return DONE;
    case 'exists':
      return { outcome: Outcome.OUTCOME_EXISTS };
    case 'late':
      return { outcome: Outcome.OUTCOME_LATE };
    case 'absent':
      return { outcome: Outcome.OUTCOME_ABSENT };
    case 'entry':
      return { entry: entryMessage(result.entry) };
    case 'page': {
      const { entries, count, nextPageToken } = result;
      return { page: { entries: entries.map(entryMessage), count, nextPageToken } };
    }
    case 'events':
      return { events: { events: result.events.map(eventMessage), more: result.more } };
    case 'clocks':
      return { clocks: result };
    case 'erased':
      return { erased: result };
    case 'failure': {
      const { reason, message, metadata } = result.error;
      return { failure: { code: codeOf(result.error), reason, message, metadata } };
    }
  }
}

export function entryMessage({ content, mapKey, timestampMs, expiresAtMs, window }: Entry): EntryMessage {
  const message: EntryMessage = { mapKey: mapKey?.asBuffer(), timestampMs, expiresAtMs, window };
  if (content instanceof Slice) message.value = content.asBuffer();
  else if (typeof content === 'bigint') message.int64Value = Long.fromBigInt(content);
  else if (typeof content === 'number') message.doubleValue = content;
  else message.stats = content;
  return message;
}

export function eventMessage({ token, key, namespace, timer, expiry, window }: Event): EventMessage {
  const timeDomain =
    timer?.timeDomain === 'event' ? TimeDomain.TIME_DOMAIN_EVENT : TimeDomain.TIME_DOMAIN_PROCESSING;
  return {
    token,
    key,
    namespace,
    timer: timer && { timeDomain, timeMs: timer.timeMs },
    expiry: expiry && { state: expiry.state, entry: entryMessage(expiry.entry) },
    window: window && {
      state: window.state,
      bounds: window,
      entries: window.entries.map(entryMessage),
      late: window.isLate,
    },
  };
}

export function positionMessage({ offset, ...rest }: Position): PositionMessage {
  return { ...rest, offset: Long.fromBigInt(offset) };
}

export function positionOf({ source, offset, logId, logEpoch }: Position__Output): Position {
  return { source, offset: BigInt(offset.toString()), logId: logId || undefined, logEpoch };
}

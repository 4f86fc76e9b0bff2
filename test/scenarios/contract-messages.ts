// The scenarios' vocabulary as messages of the contract, and results back.

const RENEWALS = { write: 'ON_CREATE_AND_WRITE', 'read-and-write': 'ON_READ_AND_WRITE', create: 'ON_CREATE' };
const SCOPES = { keyed: 'KEYED', split: 'OPERATOR_SPLIT', union: 'OPERATOR_UNION', broadcast: 'BROADCAST' };

const bytes = (text) => (text === undefined ? undefined : Buffer.from(text));
const int64 = (number) => (number === undefined ? undefined : `${number}`);
export const numberOf = (text) => (text === undefined ? null : BigInt(text));
const domainOf = (name = 'processing') => `TIME_DOMAIN_${name.toUpperCase()}`;

export function openRequest({ store, states = {}, inputs, update, readOnly }, isNew: boolean) {
  const options = (isNew && !readOnly) || inputs ? { manualClock: true, watermarkInputs: inputs } : undefined;
  return {
    store,
    update,
    readOnly,
    options,
    states: Object.entries(states).map(([name, state]) => descriptor(name, state)),
  };
}

function descriptor(name: string, state) {
  const { ttl, renew = 'write', returnExpired, background = true, scope = 'keyed' } = state;
  return {
    name,
    ...kindOf(state),
    ttl:
      ttl === undefined
        ? undefined
        : {
            ttlMs: int64(ttl),
            updateType: `UPDATE_TYPE_${RENEWALS[renew]}`,
            visibility: returnExpired ? 'VISIBILITY_RETURN_EXPIRED_IF_NOT_CLEANED_UP' : undefined,
            cleanup: {
              disableBackground: !background,
              keepExpiredInSnapshots: state.keepInSnapshots,
              incrementalEntries: state.incremental,
            },
          },
    timeDomain: domainOf(state.time),
    scope: `SCOPE_${SCOPES[scope]}`,
    notifyOnExpiry: state.notify,
    codec: state.codec,
    window: state.window && windowing(state.window),
    expiresWhole: state.whole,
  };
}

function windowing({ type, size, slide, offset, lateness }) {
  return {
    type: `WINDOW_TYPE_${type.toUpperCase()}`,
    sizeMs: int64(size),
    slideMs: int64(slide),
    offsetMs: int64(offset),
    allowedLatenessMs: int64(lateness),
  };
}

function kindOf({ kind = 'value', cap, halfLife, counters, numbers = 'int64' }) {
  if (counters) return { map: kindOf({ kind: counters, numbers }) };
  if (kind === 'value' || kind === 'map') return { [kind]: {} };
  if (kind === 'list') return { list: { maxLength: cap } };
  if (kind === 'stats') return { aggregating: { stats: {} } };
  if (kind === 'decay') return { aggregating: { decay: { halfLifeMs: halfLife } } };
  return {
    reducing: {
      reducer: `REDUCER_${kind.toUpperCase()}`,
      numberType: `NUMBER_TYPE_${numbers.toUpperCase()}`,
    },
  };
}

export function operationOf(step, pageToken?: Buffer) {
  const { value, time } = step;
  const mapKey = bytes(step.mapKey);
  const address = { key: bytes(step.key), namespace: bytes(step.namespace) };
  const onState = (action) => ({
    ...address,
    state: step.state,
    eventTimeMs: int64(time),
    ttlMs: int64(step.ttl),
    peek: step.peek,
    ...action,
  });
  const bounds = {
    fromMapKey: bytes(step.from),
    toMapKey: bytes(step.to),
    fromTimeMs: int64(step.fromTime),
    toTimeMs: int64(step.toTime),
    pageToken,
  };
  switch (step.do) {
    case 'get':
    case 'remove':
    case 'clear':
    case 'touch':
      return onState({ [step.do]: { mapKey } });
    case 'inspect':
      return onState({ get: { mapKey }, peek: true });
    case 'put':
    case 'expect':
      return onState({
        [step.do]: { mapKey, value: bytes(value), ifAbsent: step.ifAbsent, ifNewer: step.ifNewer },
      });
    case 'add':
      return onState({
        add:
          typeof value === 'bigint' || Number.isSafeInteger(value)
            ? { mapKey, int64Value: int64(value) }
            : { mapKey, doubleValue: value },
      });
    case 'append':
    case 'replace':
      return onState({ [step.do]: { values: step.values.map(bytes) } });
    case 'range':
      return onState({ range: { ...bounds, reverse: step.reverse, limit: step.limit ?? step.pageSize } });
    case 'count':
      return onState({ range: { ...bounds, countOnly: true } });
    case 'setTimer':
    case 'deleteTimer':
      return { ...address, [step.do]: { timeDomain: domainOf(step.domain), timeMs: int64(time) } };
    case 'clock':
      return { setClock: { timeMs: int64(time) } };
    case 'watermark':
      return {
        advanceWatermark: { input: step.input, ...(step.idle ? { idle: {} } : { timeMs: int64(time) }) },
      };
    case 'erase':
      return { key: address.key, eraseKey: {} };
    case 'poll':
      return { pollEvents: { limit: step.limit } };
    case 'ack':
      return { ackEvents: { tokens: step.tokens } };
    case 'position':
      return {
        setPosition: {
          source: step.source,
          offset: int64(step.offset),
          expectedOffset: int64(step.expected),
        },
      };
    case 'commit':
    case 'rollback':
      return { [step.do]: {} };
    default:
      throw new Error(`No verb is called ${step.do}`);
  }
}

export function resultOf(step, { entry, page, events, outcome, clocks, asOfMs }) {
  if (step.do === 'touch') return outcome === undefined;
  if (outcome) return outcome.replace('OUTCOME_', '').toLowerCase();
  if (entry && step.do === 'inspect') return { ...entryOf(entry), asOf: numberOf(asOfMs) };
  if (entry) return entryOf(entry).value;
  if (events) return events.events.map(eventOf);
  if (clocks) return { ...clocksOf(clocks), eventsDue: clocks.eventsDue ?? false };
  if (page && step.do === 'count') return page.count ?? 0;
  if (page)
    return page.entries
      .map(entryOf)
      .map(({ mapKey, value }) => (mapKey === undefined ? value : [mapKey, value]));
  return ['put', 'add', 'append', 'replace'].includes(step.do) ? 'stored' : null;
}

export function clocksOf({ watermarkMs, eventClockMs }) {
  return { watermark: numberOf(watermarkMs), eventClock: numberOf(eventClockMs) };
}

export function progressOf(message) {
  const positions = Object.fromEntries(
    message.positions.map(({ source, offset }) => [source, numberOf(offset ?? 0)]),
  );
  return { ...clocksOf(message), positions, epoch: numberOf(message.epoch ?? 0) };
}

export function keyedEntryOf({ key = '', namespace = '', entry }) {
  return { key: `${key}`, namespace: `${namespace}`, ...(entry && entryOf(entry)) };
}

function entryOf({ value, int64Value, doubleValue, stats, mapKey, timestampMs = 0, expiresAtMs, window }) {
  const zeros = { sum: 0, min: 0, max: 0, mean: 0, variance: 0 };
  return {
    value:
      value?.toString() ??
      doubleValue ??
      (stats ? { ...zeros, ...stats, count: numberOf(stats.count) } : numberOf(int64Value)),
    mapKey: mapKey?.toString(),
    timestamp: numberOf(timestampMs),
    expiresAt: numberOf(expiresAtMs),
    ...(window && boundsOf(window)),
  };
}

function boundsOf({ startMs = 0, endMs = 0 }) {
  return { start: numberOf(startMs), end: numberOf(endMs) };
}

function windowOf({ state, bounds, entries, late = false }) {
  const values = entries.map((entry) => entryOf(entry).value);
  return { state, ...boundsOf(bounds), value: typeof values[0] === 'string' ? values : values[0], late };
}

function eventOf({ token, key, namespace, timer, expiry, window }) {
  if (window) return { token, ...keyedEntryOf({ key, namespace }), ...windowOf(window) };
  const cause = timer
    ? {
        domain: timer.timeDomain === domainOf('event') ? 'event' : 'processing',
        time: numberOf(timer.timeMs ?? 0),
      }
    : { state: expiry.state };
  return { token, ...keyedEntryOf({ key, namespace, entry: expiry?.entry }), ...cause };
}

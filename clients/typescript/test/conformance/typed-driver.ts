// The scenarios' vocabulary as calls of the client's public API.
import * as ebb from '@ebbstore/client';
import type { Driver, Step } from '../../../../test/scenarios/scenario.js';
import type { TestServer } from '../../../../test/support/server.js';
import { collect } from '../fixture.js';
import { withWindow } from './with-window.js';

function definitionOf({ window, ...state }) {
  if (!window) return plainDefinitionOf(state);
  const { type, size: sizeMs, slide: slideMs, offset: offsetMs, lateness: latenessMs } = window;
  return withWindow(plainDefinitionOf(state), { type, sizeMs, slideMs, offsetMs, latenessMs });
}

function plainDefinitionOf(state) {
  const { kind = 'value', scope = 'keyed', ttl, renew, numbers } = state;
  const codec = { encode: (text) => text, decode: String, name: state.codec };
  const options = {
    time: state.time ?? 'processing',
    ...(state.whole && { expiresWhole: true }),
    notifyOnExpiry: state.notify,
    ...(ttl !== undefined && {
      ttl,
      renew: renew === 'create' ? 'never' : renew,
      visibility: state.returnExpired ? 'until-cleaned-up' : undefined,
      cleanup: {
        background: state.background,
        incrementalEntries: state.incremental,
        keepExpiredInSnapshots: state.keepInSnapshots,
      },
    }),
  };
  const type = numbers === 'double' ? 'double' : 'bigint';
  if (scope === 'broadcast') return ebb.broadcastState(ebb.string(), codec, options);
  if (scope !== 'keyed') return ebb.operatorListState(scope, codec, options);
  if (kind === 'value') return ebb.valueState(codec, options);
  if (kind === 'list') return ebb.listState(codec, { ...options, maxLength: state.cap });
  if (state.counters) return ebb.counterMapState(ebb.string(), state.counters, { ...options, type });
  if (kind === 'map') return ebb.mapState(ebb.string(), codec, options);
  if (kind === 'stats') return ebb.statsState(options);
  if (kind === 'decay') return ebb.decayState(state.halfLife, options);
  return ebb.reducingState(kind, { ...options, type });
}

const definitionsOf = (states = {}) =>
  Object.fromEntries(Object.entries(states).map(([name, state]) => [name, definitionOf(state)]));

const entryOf = (entry) =>
  entry && {
    value: entry.value,
    mapKey: entry.mapKey,
    timestamp: entry.timestampMs,
    expiresAt: entry.expiresAtMs,
    start: entry.window?.startMs,
    end: entry.window?.endMs,
    asOf: entry.asOfMs,
  };

const addressOf = ({ key, namespace }) => ({ key: String(key), namespace: String(namespace) });

function causeOf(event) {
  const { type, state } = event;
  if (type === 'timer') return { domain: event.time, time: event.timeMs };
  if (type === 'expiry') return { state, ...entryOf(event.entry) };
  return { state, start: event.startMs, end: event.endMs, value: event.value, late: event.late };
}

const eventOf = (event) => ({ token: event.token, ...addressOf(event), ...causeOf(event) });

async function onState(handle, { scope, descriptor }, step) {
  const kind = descriptor.kind.case;
  const { mapKey, value, namespace, ttl, peek, ifAbsent, ifNewer, from, to, reverse, limit, pageSize } = step;
  const key = scope === 'keyed' ? [step.key] : [];
  const entry = mapKey === undefined ? key : [...key, mapKey];
  const options = { namespace, eventTimeMs: step.time, ttl, peek };
  const bounds = { from, to, fromTimeMs: step.fromTime, toTimeMs: step.toTime };
  switch (step.do) {
    case 'get':
    case 'remove':
    case 'clear':
      return handle[step.do](...entry, options);
    case 'inspect':
      return entryOf(await handle.getEntry(...entry, { ...options, peek: true }));
    case 'put':
    case 'expect':
      return handle[step.do](...entry, value, { ...options, ifAbsent, ifNewer });
    case 'add':
      return (await handle.add(...entry, value, options)) ?? 'late';
    case 'touch':
      return handle[mapKey === undefined && (kind === 'list' || kind === 'map') ? 'touchAll' : 'touch'](
        ...entry,
        options,
      );
    case 'append':
      return handle.appendAll(...key, step.values, options);
    case 'replace':
      return handle.replace(...key, step.values, options);
    case 'count':
      return handle.count(...key, { ...options, ...bounds });
    case 'range': {
      const entries = await collect(
        handle.entries(...key, { ...options, ...bounds, reverse, limit, pageSize }),
      );
      return entries.map((each) => ('mapKey' in each ? [each.mapKey, each.value] : each.value));
    }
    default:
      throw new Error(`No verb is called ${step.do}`);
  }
}

async function operate(target, definitions, step) {
  switch (step.do) {
    case 'clock':
      return target.setClock(step.time);
    case 'watermark': {
      const clocks = await target.advanceWatermark(step.idle ? 'idle' : step.time, step.input);
      return { watermark: clocks.watermarkMs, eventClock: clocks.eventClockMs, eventsDue: clocks.eventsDue };
    }
    case 'setTimer':
    case 'deleteTimer':
      return target[step.do](step.key, step.time, {
        time: step.domain ?? 'processing',
        namespace: step.namespace,
      });
    case 'poll':
      return (await target.pollEvents(step.limit)).events.map(eventOf);
    case 'ack':
      return target.ackEvents(step.tokens.map((token) => ({ token })));
    case 'position':
      return target.setPosition(step.source, step.offset, { expected: step.expected });
    case 'commit':
    case 'rollback':
      return target[step.do]();
    default:
      return onState(target.states[step.state], definitions[step.state], step);
  }
}

export class TypedDriver implements Driver {
  /** By real name: `{ handle, definitions }`. */
  private readonly stores = new Map();
  private readonly owners = new Map();
  /** By the snapshot's bytes: the definitions of the store that it was taken from. */
  private readonly snapshots = new Map();

  constructor(
    private readonly client: ebb.Client,
    private readonly server: TestServer,
  ) {}

  perform(step: Step): Promise<unknown> {
    return this.dispatch(step).catch((error) =>
      Promise.reject(Object.assign(error, { details: error.metadata })),
    );
  }

  close(): void {
    for (const owner of this.owners.values()) owner.abandon();
  }

  private async dispatch(step) {
    const { client } = this;
    const { store } = step;
    const known = this.stores.get(store);
    switch (step.do) {
      case 'open':
        if (step.readOnly) return void (await client.openReadOnly(store, definitionsOf(step.states)));
        return this.open(store, ...this.declaration(step));
      case 'claim':
      case 'resume': {
        const [definitions, options] = this.declaration(step);
        const ownerId = Buffer.from(step.as);
        const owner = await client.own(store, definitions, {
          ...options,
          ownerId,
          resume: step.do === 'resume',
        });
        this.owners.set(step.as, owner);
        await this.open(store, definitions);
        return {
          epoch: owner.epoch,
          watermark: owner.watermarkMs,
          positions: Object.fromEntries(owner.positions),
        };
      }
      case 'close':
        return this.owners.get(step.as).release();
      case 'batch': {
        const all = (target) => step.steps.map((inner) => operate(target, known.definitions, inner));
        return step.as ? Promise.all(all(this.owners.get(step.as))) : known.handle.batch(all);
      }
      case 'scan': {
        const entries = await collect(known.handle.states[step.state].scan({ keyPrefix: step.prefix }));
        return entries.map((entry) => ({ ...addressOf(entry), ...entryOf(entry) }));
      }
      case 'describe': {
        const { states, positions, timers, epoch, watermarkMs, eventClockMs } =
          await client.admin.describeStore(store);
        return {
          entries: Object.fromEntries(states.map(({ state, entries }) => [state.name, entries])),
          positions: Object.fromEntries(positions.map(({ source, offset }) => [source, offset])),
          ...{ timers, epoch, watermark: watermarkMs, eventClock: eventClockMs },
        };
      }
      case 'sweep':
        return client.admin.sweep(store);
      case 'dropState':
        await client.admin.dropState(store, step.state);
        // The old handle stays, so that using it meets the server's refusal.
        known.dropped.add(step.state);
        return null;
      case 'snapshot': {
        const file = Buffer.concat(await collect(client.snapshot(store)));
        this.snapshots.set(file, known.definitions);
        return file;
      }
      case 'restore':
        await client.restore(store, step.file, { replace: step.replace });
        return this.open(store, this.snapshots.get(step.file));
      case 'restart':
        return this.server.restart('SIGKILL');
      default:
        if (step.as) return operate(this.owners.get(step.as), known.definitions, step);
        if (step.do !== 'position') return operate(known.handle, known.definitions, step);
        return known.handle.batch((batch) => [operate(batch, known.definitions, step)]);
    }
  }

  private async open(store, definitions, options = {}) {
    const handle = await this.client.open(store, definitions, options);
    this.stores.set(store, { handle, definitions, dropped: new Set() });
  }

  /** A step names only the states that it adds or changes, and a program declares all that it uses. */
  private declaration({ store, states, inputs, update }) {
    const known = this.stores.get(store);
    const kept = Object.entries(known?.definitions ?? {}).filter(([name]) => !known.dropped.has(name));
    const options = !known || inputs ? { manualClock: true, watermarkInputs: inputs } : {};
    return [
      { ...Object.fromEntries(kept), ...definitionsOf(states) },
      { ...options, update },
    ];
  }
}

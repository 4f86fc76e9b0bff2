// Converts state descriptors between the contract's form and the core's. The core's schema validates them.
import { EbbError, quote } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { OpenRequest__Output } from '../../gen/ebbstore/v1/OpenRequest.js';
import type { ReducingKind__Output } from '../../gen/ebbstore/v1/ReducingKind.js';
import type { StateDescriptor, StateDescriptor__Output } from '../../gen/ebbstore/v1/StateDescriptor.js';
import {
  type Descriptor,
  type Encoding,
  type Kind,
  parseDescriptor,
  parseOptions,
} from '../../state/schema/descriptor.js';
import { WINDOW_TYPES, type Windowing } from '../../state/schema/windowing.js';
import { type Declaration, tooManyStates } from '../../store/declare.js';

/** Maps a protobuf enum's numbers, from 1 on, to names. 0 (unspecified) maps to the first name. */
class Names<const Name extends string, Numbers extends number> {
  constructor(private readonly names: readonly Name[]) {}

  nameOf(value: number): Name | undefined {
    return this.names[value === 0 ? 0 : value - 1];
  }

  numberOf(name: Name): Numbers {
    return (this.names.indexOf(name) + 1) as Numbers;
  }
}

const REDUCERS = new Names<'sum' | 'min' | 'max', 1 | 2 | 3>(['sum', 'min', 'max']);
const NUMBER_TYPES = new Names<'int64' | 'double', 1 | 2>(['int64', 'double']);
const TIME_DOMAINS = new Names<Descriptor['timeDomain'], 1 | 2>(['processing', 'event']);
const SCOPES = new Names<Descriptor['scope'], 1 | 2 | 3 | 4>([
  'keyed',
  'operator-split',
  'operator-union',
  'broadcast',
]);
const WINDOWS = new Names<Windowing['type'], 1 | 2 | 3 | 4>(WINDOW_TYPES);
type Ttl = NonNullable<Descriptor['ttl']>;
const UPDATE_TYPES = new Names<Ttl['updateType'], 1 | 2 | 3>([
  'on-create-and-write',
  'on-read-and-write',
  'on-create',
]);
const VISIBILITIES = new Names<Ttl['visibility'], 1 | 2>(['never-return-expired', 'return-expired']);

export function declarationOf({
  states,
  options,
  update,
}: Pick<OpenRequest__Output, 'states' | 'options' | 'update'>): Declaration {
  if (states.length > LIMITS.statesPerStore) throw tooManyStates();
  const names = new Set<string>();
  for (const { name } of states) {
    if (names.has(name)) throw new EbbError('INVALID_DESCRIPTOR', `State ${quote(name)} is declared twice.`);
    names.add(name);
  }
  return { states: states.map(descriptorFrom), options: options ? parseOptions(options) : undefined, update };
}

export function descriptorMessage(descriptor: Descriptor): StateDescriptor {
  const { name, kind, ttl, timeDomain, scope, notifyOnExpiry, codec, mapKeyCodec, window, expiresWhole } =
    descriptor;
  return {
    name,
    ...kindMessage(kind),
    ttl: ttl && {
      ttlMs: ttl.ttlMs,
      updateType: UPDATE_TYPES.numberOf(ttl.updateType),
      visibility: VISIBILITIES.numberOf(ttl.visibility),
      cleanup: ttl,
    },
    timeDomain: TIME_DOMAINS.numberOf(timeDomain),
    scope: SCOPES.numberOf(scope),
    notifyOnExpiry,
    codec,
    mapKeyCodec,
    window: window && { ...window, type: WINDOWS.numberOf(window.type) },
    expiresWhole,
  };
}

/** Returns the encoding that a caller declares for a state: how it interprets the state's bytes. */
export function encodingFrom(message: StateDescriptor__Output): Encoding {
  // It names no time domain, and event time is the one that goes with every window.
  return descriptorFrom({ ...message, name: 'declared', timeDomain: TIME_DOMAINS.numberOf('event') });
}

function descriptorFrom(message: StateDescriptor__Output): Descriptor {
  const { name, ttl, notifyOnExpiry, codec, mapKeyCodec, window } = message;
  const kinds = kindsIn(message);
  const input = {
    name,
    kind: kinds.length === 1 ? kinds[0] : {},
    ttl: ttl
      ? {
          ttlMs: ttl.ttlMs.toNumber(),
          updateType: UPDATE_TYPES.nameOf(ttl.updateType),
          visibility: VISIBILITIES.nameOf(ttl.visibility),
          disableBackground: ttl.cleanup?.disableBackground ?? false,
          keepExpiredInSnapshots: ttl.cleanup?.keepExpiredInSnapshots ?? false,
          incrementalEntries: ttl.cleanup?.incrementalEntries ?? 0,
        }
      : undefined,
    timeDomain: TIME_DOMAINS.nameOf(message.timeDomain),
    scope: SCOPES.nameOf(message.scope),
    notifyOnExpiry,
    codec,
    mapKeyCodec,
    window: window
      ? {
          type: window.type ? WINDOWS.nameOf(window.type) : undefined,
          sizeMs: window.sizeMs.toNumber(),
          slideMs: window.slideMs.toNumber(),
          offsetMs: window.offsetMs.toNumber(),
          allowedLatenessMs: window.allowedLatenessMs.toNumber(),
        }
      : undefined,
    expiresWhole: message.expiresWhole || undefined,
  };
  return parseDescriptor(input);
}

/** Returns every member of the `kind` oneof that is set, since protobufjs accepts several at once. */
function kindsIn({ value, list, map, reducing, aggregating }: StateDescriptor__Output): object[] {
  return [
    value && { type: 'value' },
    list && { type: 'list', maxLength: list.maxLength },
    map && { type: 'map', ...(map.reducing && { reducing: reducingFrom(map.reducing) }) },
    reducing && reducingFrom(reducing),
    aggregating && !aggregating.stats && !aggregating.decay ? {} : undefined,
    aggregating?.stats && { type: 'stats' },
    aggregating?.decay && { type: 'decay', halfLifeMs: aggregating.decay.halfLifeMs.toNumber() },
  ].flatMap((kind) => kind ?? []);
}

function reducingFrom({ reducer, numberType }: ReducingKind__Output): object {
  return {
    type: 'reducing',
    reducer: reducer ? REDUCERS.nameOf(reducer) : undefined,
    numberType: NUMBER_TYPES.nameOf(numberType),
  };
}

function kindMessage(kind: Kind): StateDescriptor {
  switch (kind.type) {
    case 'value':
      return { value: {} };
    case 'list':
      return { list: { maxLength: kind.maxLength } };
    case 'map':
      return { map: kind.reducing ? kindMessage(kind.reducing) : {} };
    case 'reducing':
      return {
        reducing: {
          reducer: REDUCERS.numberOf(kind.reducer),
          numberType: NUMBER_TYPES.numberOf(kind.numberType),
        },
      };
    case 'stats':
      return { aggregating: { stats: {} } };
    case 'decay':
      return { aggregating: { decay: { halfLifeMs: kind.halfLifeMs } } };
  }
}

// From the options that people write to the contract's StateDescriptor.
import { inspect } from 'node:util';
import { create, type MessageInitShape, toBinary } from '@bufbuild/protobuf';
import { type Duration, toMilliseconds } from '../duration.js';
import { invalid } from '../errors.js';
import {
  Scope,
  type StateDescriptor,
  StateDescriptorSchema,
  TimeDomain,
  UpdateType,
  Visibility,
} from '../gen/ebbstore/v1/state_descriptor_pb.js';

export type Time = 'processing' | 'event';

export interface StateOptions<D extends Time = Time> {
  /** Unset: entries live until they are removed. */
  readonly ttl?: Duration;
  /** What restarts an entry's TTL. Default: `write`. */
  readonly renew?: 'write' | 'read-and-write' | 'never';
  /** The clock that stamps and expires entries. Default: `processing`. */
  readonly time?: D;
  /** Default: `never-expired`. */
  readonly visibility?: 'never-expired' | 'until-cleaned-up';
  /** Queue an event, with the last value, for each entry that expires. */
  readonly notifyOnExpiry?: boolean;
  readonly cleanup?: {
    /** Default: true. */
    readonly background?: boolean;
    /** Also remove up to this many expired entries on each access. */
    readonly incrementalEntries?: number;
    readonly keepExpiredInSnapshots?: boolean;
  };
}

export interface CollectionOptions<D extends Time = Time> extends StateOptions<D> {
  /** All the entries under a key share one deadline, which a renewal of any of them moves. */
  readonly expiresWhole?: boolean;
}

export type Kind = MessageInitShape<typeof StateDescriptorSchema>['kind'];

const TTL_OPTIONS = ['renew', 'visibility', 'cleanup'] as const;
const OPTIONS = ['ttl', 'time', 'notifyOnExpiry', ...TTL_OPTIONS];
const RENEWALS = {
  write: UpdateType.ON_CREATE_AND_WRITE,
  'read-and-write': UpdateType.ON_READ_AND_WRITE,
  never: UpdateType.ON_CREATE,
};
const VISIBILITIES = {
  'never-expired': Visibility.NEVER_RETURN_EXPIRED,
  'until-cleaned-up': Visibility.RETURN_EXPIRED_IF_NOT_CLEANED_UP,
};
const SCOPES = {
  keyed: Scope.KEYED,
  split: Scope.OPERATOR_SPLIT,
  union: Scope.OPERATOR_UNION,
  broadcast: Scope.BROADCAST,
};
export const TIME_DOMAINS = { processing: TimeDomain.PROCESSING, event: TimeDomain.EVENT };

export type ScopeName = keyof typeof SCOPES;

export function choose<T>(what: string, choices: Readonly<Record<string, T>>, choice: string): T {
  if (Object.hasOwn(choices, choice)) return choices[choice] as T;
  const known = Object.keys(choices).join(', ');
  throw invalid(`${what} is ${inspect(choice)}. Use one of: ${known}.`, 'INVALID_DESCRIPTOR');
}

/** A mistyped option must not leave a state without its TTL. */
export function checkNames(options: object, known: readonly string[]): void {
  if (typeof options !== 'object') throw invalid(`Give options as an object, such as { ttl: '1h' }.`);
  const choices = Object.fromEntries(known.map((name) => [name, name]));
  for (const name of Object.keys(options)) choose('An option', choices, name);
}

/** The part of a descriptor that says what the state's bytes mean. */
export interface Declared {
  readonly message: StateDescriptor;
  readonly bytes: Uint8Array;
}

const declarations = new WeakMap<StateDescriptor, Declared>();

export function declaredOf(descriptor: StateDescriptor): Declared {
  const known = declarations.get(descriptor);
  if (known) return known;
  const { kind, window, codec, mapKeyCodec } = descriptor;
  const message = create(StateDescriptorSchema, { kind, window, codec, mapKeyCodec });
  const declared = { message, bytes: toBinary(StateDescriptorSchema, message) };
  declarations.set(descriptor, declared);
  return declared;
}

export function describeState(
  kind: Kind,
  scope: ScopeName,
  options: CollectionOptions,
  codec = '',
  mapKeyCodec = '',
): StateDescriptor {
  checkNames(options, kind?.case === 'list' || kind?.case === 'map' ? [...OPTIONS, 'expiresWhole'] : OPTIONS);
  const { ttl, renew = 'write', visibility = 'never-expired', time = 'processing', cleanup = {} } = options;
  checkNames(cleanup, ['background', 'incrementalEntries', 'keepExpiredInSnapshots']);
  const orphan = ttl === undefined && TTL_OPTIONS.find((name) => options[name] !== undefined);
  if (orphan) throw invalid(`The option ${orphan} needs a ttl.`, 'INVALID_DESCRIPTOR');
  return create(StateDescriptorSchema, {
    kind,
    codec,
    mapKeyCodec,
    scope: choose('The scope', SCOPES, scope),
    timeDomain: choose('time', TIME_DOMAINS, time),
    notifyOnExpiry: options.notifyOnExpiry,
    expiresWhole: options.expiresWhole,
    ttl:
      ttl === undefined
        ? undefined
        : {
            ttlMs: BigInt(toMilliseconds(ttl, 'ttl', 1)),
            updateType: choose('renew', RENEWALS, renew),
            visibility: choose('visibility', VISIBILITIES, visibility),
            cleanup: {
              disableBackground: cleanup.background === false,
              incrementalEntries: cleanup.incrementalEntries,
              keepExpiredInSnapshots: cleanup.keepExpiredInSnapshots,
            },
          },
  });
}

// The arguments that name an entry, and the checks that turn a mistake in them into advice.
import type { Command } from 'commander';
import { duration } from '../../../base/durations.js';
import type { EditTarget } from '../../../gen/ebbstore/v1/EditTarget.js';
import { Outcome } from '../../../gen/ebbstore/v1/Outcome.js';
import type { Result__Output } from '../../../gen/ebbstore/v1/Result.js';
import { Scope } from '../../../gen/ebbstore/v1/Scope.js';
import type { StateDescriptor__Output } from '../../../gen/ebbstore/v1/StateDescriptor.js';
import { TimeDomain } from '../../../gen/ebbstore/v1/TimeDomain.js';
import { bytesOf, type EncodingOptions, encodingOption } from '../../arguments/bytes.js';
import { epochMs, parsedBy } from '../../arguments/parsers.js';
import { type RemoteOptions, remoteCommand } from '../../connection.js';
import { CommandFailure, usageError } from '../../failure.js';
import { encoded } from './ordered-codecs.js';

export interface AddressOptions extends RemoteOptions, EncodingOptions {
  readonly namespace?: string;
  readonly mapKey?: string;
  readonly eventTime?: number;
}

export interface WriteOptions extends AddressOptions {
  readonly ttl?: number;
}

/** Adds a command that takes the rest of an entry's address as options. */
export function addressing(parent: Command, nameAndArguments: string, description: string): Command {
  return remoteCommand(parent, nameAndArguments, description)
    .option('--namespace <bytes>', 'one of several instances under the key')
    .option('--map-key <bytes>', 'one entry of a map')
    .addOption(encodingOption());
}

/** Adds a command that writes an entry. */
export function writing(parent: Command, nameAndArguments: string, description: string): Command {
  return addressing(parent, nameAndArguments, description)
    .option('--ttl <duration>', "a TTL of its own, instead of the state's", parsedBy(duration))
    .option('--event-time <ms>', 'its time, which a state in event time needs', parsedBy(epochMs));
}

export function targetOf(
  { name, mapKeyCodec }: StateDescriptor__Output,
  key: string | undefined,
  options: WriteOptions,
): EditTarget {
  return {
    state: name,
    key: bytesOf(key, options),
    namespace: bytesOf(options.namespace, options),
    mapKey: encoded(options.mapKey, mapKeyCodec, options),
    eventTimeMs: options.eventTime,
    ttlMs: options.ttl,
  };
}

export function checkAddress(
  { name, scope, map }: StateDescriptor__Output,
  key: string | undefined,
  { mapKey }: AddressOptions,
): void {
  if (key === undefined && scope === Scope.SCOPE_KEYED) throw usageError(`${name} is keyed. Name a key.`);
  if (mapKey !== undefined && !map) throw usageError(`${name} is not a map. Leave out --map-key.`);
}

export function checkWrite(descriptor: StateDescriptor__Output, key: string, options: WriteOptions): void {
  const { name, map, expiresWhole, timeDomain } = descriptor;
  checkAddress(descriptor, key, options);
  if (map && options.mapKey === undefined) throw usageError(`${name} is a map. Give --map-key.`);
  if (expiresWhole && options.ttl !== undefined)
    throw usageError(`${name} expires whole, so an entry has no TTL of its own. Leave out --ttl.`);
  if (timeDomain === TimeDomain.TIME_DOMAIN_EVENT && options.eventTime === undefined)
    throw usageError(`${name} is in event time. Give --event-time.`);
}

/** Throws if the result says that the write was not stored. */
export function checkStored(result: Result__Output | null): void {
  if (result?.outcome === Outcome.OUTCOME_EXISTS)
    throw new CommandFailure('Not stored: a live entry is there.');
  if (result?.outcome === Outcome.OUTCOME_LATE)
    throw new CommandFailure(
      'Not stored: it has expired already on the event clock. Times are in milliseconds.',
    );
}

// What a handler was called for: a record or an event. It names outputs and errors.
import { createHash } from 'node:crypto';
import { messageOf } from '../errors.js';
import type { StoreEvent } from '../store/events.js';
import type { Arrival } from './arrival.js';

export interface EventOrigin {
  readonly event: StoreEvent;
  readonly id: string;
}

export type Origin = Arrival | EventOrigin;

/** Made of nothing that a replay changes, so not of the event's token. */
export function eventId(event: StoreEvent): string {
  const address = `${event.key.toString('base64url')}.${event.namespace.toString('base64url')}`;
  if (event.type === 'timer') return `timer:${event.time}:${event.timeMs}:${address}`;
  const content = createHash('sha256').update(event.entryBytes).digest().toString('base64url', 0, 15);
  return `expiry:${event.state}:${content}:${address}`;
}

export function idOf(origin: Origin): string {
  return 'event' in origin ? origin.id : `record:${origin.input.name}:${origin.record.offset}`;
}

function describe(origin: Origin): string {
  if (!('event' in origin))
    return `the record at offset ${origin.record.offset} of input "${origin.input.name}"`;
  const { event } = origin;
  const what =
    event.type === 'timer' ? `the timer at ${event.timeMs}` : `an expiry of state "${event.state}"`;
  return `${what} for key ${JSON.stringify(event.key.toString())}`;
}

/** A handler threw, or one of its operations failed. Nothing since the last commit was kept. */
export class HandlerError extends Error {
  override readonly name = 'HandlerError';
  /** Set if it was a record's handler. */
  readonly input: string | undefined;
  readonly offset: number | bigint | undefined;

  constructor(origin: Origin, cause: unknown) {
    super(`Handling ${describe(origin)} failed: ${messageOf(cause)}`, { cause });
    this.input = 'event' in origin ? undefined : origin.input.name;
    this.offset = 'event' in origin ? undefined : origin.record.offset;
  }
}

// What was just put under one key, so that reading it back takes no round trip. It needs no TTL logic, because a
// transaction reads processing time once: an entry that it has put stays live, and a read has nothing to renew.
import { type StateDescriptor, TimeDomain } from '../gen/ebbstore/v1/state_descriptor_pb.js';
import type { Key } from '../wire/step.js';

const MAX_ENTRIES = 16;
const MAX_BYTES = 64 << 10;

interface Put {
  readonly state: string;
  readonly place: string;
  readonly value: Uint8Array | string;
  readonly sizeBytes: number;
}

/** In event time a put can be late, and with incremental cleanup a read has work to do. */
export function isRecallable({ timeDomain, ttl }: StateDescriptor): boolean {
  return timeDomain === TimeDomain.PROCESSING && !ttl?.cleanup?.incrementalEntries;
}

/** It must see every write to its key, and must not outlive a transaction. */
export class RecentPuts {
  /** Oldest first. */
  private puts: Put[] = [];
  private sizeBytes = 0;

  get isEmpty(): boolean {
    return this.puts.length === 0;
  }

  /** `value` is undefined if the put may be refused. */
  note(state: string, namespace: Key | undefined, mapKey: Key | undefined, value: Key | undefined): void {
    const place = placeOf(namespace, mapKey);
    const index = this.indexOf(state, place);
    if (index >= 0) this.drop(index);
    if (value === undefined) return;
    const isText = typeof value === 'string';
    const sizeBytes = place.length + (isText ? 2 : 1) * value.length;
    if (sizeBytes > MAX_BYTES) return;
    // The caller may use its buffer again.
    this.puts.push({ state, place, value: isText ? value : Buffer.from(value), sizeBytes });
    this.sizeBytes += sizeBytes;
    while (this.puts.length > MAX_ENTRIES || this.sizeBytes > MAX_BYTES) this.drop(0);
  }

  recall(
    state: string,
    namespace: Key | undefined,
    mapKey: Key | undefined,
  ): Uint8Array | string | undefined {
    return this.puts[this.indexOf(state, placeOf(namespace, mapKey))]?.value;
  }

  /** Without a state: all of them. */
  forget(state = ''): void {
    for (let index = this.puts.length - 1; index >= 0; index--) {
      if (state === '' || this.puts[index]?.state === state) this.drop(index);
    }
  }

  private indexOf(state: string, place: string): number {
    return this.puts.findIndex((put) => put.state === state && put.place === place);
  }

  private drop(index: number): void {
    this.sizeBytes -= this.puts.splice(index, 1)[0]?.sizeBytes ?? 0;
  }
}

/** The same for text and for its bytes. */
function placeOf(namespace: Key = '', mapKey: Key = ''): string {
  if (namespace.length === 0 && mapKey.length === 0) return '';
  return `${Buffer.from(namespace).toString('base64')} ${Buffer.from(mapKey).toString('base64')}`;
}

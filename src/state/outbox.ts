// A job's outbox: batches of outputs that commit with its state, and wait there until a sink has published them. It is a
// map in the store, so snapshots and checkpoints carry it. The empty map key holds the head, and a serial each batch.
import { randomUUID } from 'node:crypto';
import { EMPTY_SLICE, Slice } from '../base/slices/slice.js';
import { Cell } from './cell.js';
import { cellKey, serialBytes } from './encoding/keys.js';
import type { StoredEntry } from './encoding/records.js';
import { parseDescriptor } from './schema/descriptor.js';
import type { Session } from './session.js';

const DECLARED = {
  name: 'ebbstore.outbox',
  kind: { type: 'map' },
  timeDomain: 'processing',
  scope: 'broadcast',
  notifyOnExpiry: false,
  codec: '',
};
export const OUTBOX_STATE = parseDescriptor(DECLARED);

const HEAD = EMPTY_SLICE;
const MARKER = /^([0-9a-f-]{36}):(\d{1,14})$/;

interface Head {
  /** Tells this outbox from that of an earlier store of the same name. */
  readonly id: string;
  /** The batches are numbered from `first` up to `next`, with no gap. */
  readonly first: number;
  readonly next: number;
}

/** The outbox as one session sees it. */
export class Outbox {
  private readonly cell: Cell;
  private head: Head;

  constructor(private readonly session: Session) {
    const state = session.state(OUTBOX_STATE.name);
    this.cell = new Cell(session, state, cellKey(state.id, { key: EMPTY_SLICE, namespace: EMPTY_SLICE }));
    const stored = this.cell.load(HEAD);
    this.head = stored
      ? (JSON.parse(stored.payload.toString()) as Head)
      : { id: randomUUID(), first: 1, next: 1 };
  }

  get first(): number {
    return this.head.first;
  }

  get next(): number {
    return this.head.next;
  }

  get sizeBytes(): number {
    return this.cell.header?.sizeBytes ?? 0;
  }

  /** Returns what a sink keeps with the batches up to this one. */
  markerOf(serial: number): string {
    return `${this.head.id}:${serial}`;
  }

  /** Returns the last batch that a marker covers, or 0 if it is not this outbox's. */
  serialIn(marker: string): number {
    const [, id, serial] = MARKER.exec(marker) ?? [];
    return id === this.head.id ? Number(serial) : 0;
  }

  /** The batch is valid only until the next write or `await`. */
  batch(serial: number): Slice {
    return (this.cell.load(serialBytes(serial)) as StoredEntry).payload;
  }

  append(batch: Slice): void {
    this.put(serialBytes(this.head.next), batch);
    this.save({ ...this.head, next: this.head.next + 1 });
  }

  /** Removes the batches up to this one. After a restore the sink may be further still, and new batches must follow it. */
  trim(through: number): void {
    const { first, next } = this.head;
    if (through < first) return;
    for (let serial = first; serial <= Math.min(through, next - 1); serial++) {
      const sub = serialBytes(serial);
      this.cell.remove(sub, this.cell.load(sub) as StoredEntry);
    }
    this.save({ ...this.head, first: through + 1, next: Math.max(next, through + 1) });
  }

  private save(head: Head): void {
    this.head = head;
    this.put(HEAD, Slice.of(Buffer.from(JSON.stringify(head))));
  }

  private put(sub: Slice, payload: Slice): void {
    const { cell, session } = this;
    cell.store(sub, cell.load(sub), { timestampMs: session.nowMs, ownTtlMs: undefined }, payload);
  }
}

export function hasUnpublished(session: Session): boolean {
  const state = session.metadata.states.get(OUTBOX_STATE.name);
  return state !== undefined && session.statisticsOf(state).entries > 1;
}

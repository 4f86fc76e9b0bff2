// Four features per request, from four kinds of TTL. It needs no worker: each batch of rows is one atomic call.
import { Readable } from 'node:stream';
import {
  type Batch,
  json,
  listState,
  mapState,
  reducingState,
  type Source,
  type SourceRecord,
  type Store,
  string,
} from '@ebbstore/client';
import { epochMs, type Row, rowOf, text, whole } from '../runner/csv.js';

const DISORDER_MS = 60_000;

export const readRequest = rowOf({ time_ms: epochMs, visitor: text, section: text, bytes: whole });
type Request = ReturnType<typeof readRequest>;

export const states = {
  requests: reducingState('sum', { time: 'event', ttl: '90m' }),
  quota: reducingState('sum', { time: 'event', ttl: '180m', renew: 'never' }),
  sections: mapState(string(), string(), { time: 'event', ttl: '90m' }),
  recent: listState(json<number>(), { time: 'event', ttl: '90m', maxLength: 5 }),
};

export interface Features {
  readonly visitor: string;
  readonly requests: number | undefined;
  readonly quota_bytes: number | undefined;
  readonly sections: number;
  readonly recent_bytes: number;
}

async function featuresOf(batch: Batch<typeof states>, request: Request): Promise<Features> {
  const { visitor, section, bytes } = request;
  const at = { eventTimeMs: request.time_ms };
  // Awaiting a write accepts that it may be late. Such a row gets no count of requests.
  const [, , requests, quota_bytes, sections, recent] = await Promise.all([
    batch.sections.put(visitor, section, '', at),
    batch.recent.append(visitor, bytes, at),
    batch.requests.add(visitor, 1, at),
    batch.quota.add(visitor, bytes, at),
    batch.sections.count(visitor, at),
    batch.recent.values(visitor, at),
  ]);
  return {
    visitor,
    requests,
    quota_bytes,
    sections,
    recent_bytes: recent.reduce((sum, each) => sum + each, 0),
  };
}

/** Goes on from the store's position, and yields each batch's features once it is committed. */
export async function* computeFeatures(
  store: Store<typeof states>,
  source: Source<Row>,
  watermarkEvery = 1,
): AsyncGenerator<Features[]> {
  let position = (await store.positions()).get('requests') ?? 0n;
  let highestMs = -Infinity;
  let rowCount = 0;
  const batches = source.read({ position, signal: new AbortController().signal });
  // The stream reads one batch ahead, while the server works.
  for await (const records of Readable.from(batches, { highWaterMark: 1 }) as typeof batches) {
    if ('position' in records) continue;
    const requests = records.map(readOrExplain);
    const next = BigInt(records.at(-1)?.offset ?? position - 1n) + 1n;
    yield await store.batch((batch) => {
      batch.setPosition('requests', next, { expected: position });
      return requests.map((request) => {
        highestMs = Math.max(highestMs, request.time_ms);
        if (++rowCount % watermarkEvery === 0) batch.advanceWatermark(highestMs - DISORDER_MS);
        return featuresOf(batch, request);
      });
    });
    position = next;
  }
}

function readOrExplain(record: SourceRecord<Row>): Request {
  try {
    return readRequest(record);
  } catch (cause) {
    throw new Error(`Line ${record.offset} is unreadable. ${(cause as Error).message}`, { cause });
  }
}

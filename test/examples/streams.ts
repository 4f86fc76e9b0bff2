// Seeded input for the examples, and a way to run a job on it.

import { arraySource, type Client, createWorker, type Output } from '@ebbstore/client';
import { seededRandom } from '../support/seeded-random.js';

export const START_MS = 1_600_000_000_000;
export const MINUTE = 60_000;

export function asRow(fields: object): { header: string[]; cells: string[] } {
  return { header: Object.keys(fields), cells: Object.values(fields).map(String) };
}

export interface Request {
  time_ms: number;
  visitor: string;
  section: string;
  bytes: number;
}

/** Up to 60 s out of order, on whole seconds so that boundaries are hit, with a long pause now and then. */
export function requests(count: number, seed = 1): Request[] {
  const draw = seededRandom(seed);
  let nowMs = START_MS;
  return Array.from({ length: count }, () => {
    nowMs += draw(40) === 0 ? draw(120) * MINUTE : draw(4) * 1000;
    return {
      time_ms: nowMs - draw(61) * 1000,
      visitor: `v${draw(9)}`,
      section: `s${draw(4)}`,
      bytes: draw(5000),
    };
  });
}

export function visitsInBatch(rows: readonly Request[]): object[] {
  const visits = [];
  const sorted = rows.toSorted((a, b) => a.visitor.localeCompare(b.visitor) || a.time_ms - b.time_ms);
  for (const { visitor, time_ms, bytes } of sorted) {
    const last = visits.at(-1);
    if (last?.visitor === visitor && time_ms - last.last_ms < 20_000) {
      Object.assign(last, { last_ms: time_ms, requests: last.requests + 1, bytes: last.bytes + bytes });
    } else visits.push({ visitor, first_ms: time_ms, last_ms: time_ms, requests: 1, bytes });
  }
  return visits;
}

export function inTimeOrder<Row extends { time_ms: number }>(rows: readonly Row[]): Row[] {
  return rows.toSorted((a, b) => a.time_ms - b.time_ms);
}

/** Delays each time's rows by up to `disorderMs`, and often by just that. They keep their order among themselves. */
export function shuffled<Row extends { time_ms: number }>(
  rows: readonly Row[],
  disorderMs: number,
  seed: number,
): Row[] {
  const draw = seededRandom(seed);
  const delays = new Map(
    rows.map(({ time_ms }) => [time_ms, draw(3) ? draw(disorderMs + 1) : draw(2) * disorderMs]),
  );
  const arrivalOf = ({ time_ms }) => time_ms + delays.get(time_ms);
  return rows.toSorted((a, b) => arrivalOf(a) - arrivalOf(b) || b.time_ms - a.time_ms);
}

/** Each cell's weeks as the lines that the example prints, from `[time, cell, magnitude]` rows. */
export function weeksInBatch(quakes: readonly (readonly [number, string, number])[]): string[] {
  const weeks = new Map();
  for (const [timeMs, cell, magnitude] of quakes) {
    for (let daysBack = 0; daysBack < 7; daysBack++) {
      const start = new Date(timeMs);
      start.setUTCHours(-24 * daysBack, 0, 0, 0);
      const week = `${cell},${start.getTime()}`;
      const [count, max] = weeks.get(week) ?? [0, -Infinity];
      weeks.set(week, [count + 1, Math.max(max, magnitude)]);
    }
  }
  return [...weeks].map((week) => week.join()).sort();
}

/** For comparing without regard to order. */
export function sorted(values: readonly unknown[]): string[] {
  return values.map((value) => JSON.stringify(value)).sort();
}

export async function drained(
  client: Client,
  store: string,
  job,
  inputs: Record<string, object[]>,
  batchSize: number,
): Promise<Output<unknown>[]> {
  let outputs: Output<unknown>[] = [];
  const sources = Object.entries(inputs).map(([name, rows]) => [
    name,
    arraySource(rows.map(asRow), batchSize),
  ]);
  const write = (batch): void => {
    outputs = outputs.concat(batch);
  };
  const sizes = { commitRecords: batchSize, concurrency: Math.min(batchSize, 1024) };
  await createWorker(client, job, {
    store,
    sources: Object.fromEntries(sources),
    sink: { write },
    ...sizes,
  }).drain();
  return outputs;
}

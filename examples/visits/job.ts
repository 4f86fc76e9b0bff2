// Sessions under disorder. A request that arrives out of order can join two visits, so they wait for the watermark.
import { defineJob, json, valueState } from '@ebbstore/client';
import { reportRejection } from '../runner/csv.js';
import { readRequest } from '../visitor-features/job.js';

const PAUSE_MS = 20_000;

export interface Visit {
  readonly visitor: string;
  readonly first_ms: number;
  readonly last_ms: number;
  readonly requests: number;
  readonly bytes: number;
}

/** The last moment at which a request still belongs to the visit. */
const endOf = (visit: Visit): number => visit.last_ms + PAUSE_MS - 1;

const merge = (a: Visit, b: Visit): Visit => ({
  visitor: a.visitor,
  first_ms: Math.min(a.first_ms, b.first_ms),
  last_ms: Math.max(a.last_ms, b.last_ms),
  requests: a.requests + b.requests,
  bytes: a.bytes + b.bytes,
});

export const visits = defineJob({ open: valueState(json<Visit[]>()) })
  .emits<Visit>()
  .input('requests', {
    decode: readRequest,
    key: (request) => request.visitor,
    time: (request) => request.time_ms,
    disorder: '60s',
    async onRecord({ visitor, time_ms, bytes }, { state, setTimer, deleteTimer }) {
      const open = (await state.open.get()) ?? [];
      const near = open.filter((visit) => time_ms > visit.first_ms - PAUSE_MS && time_ms <= endOf(visit));
      const merged = near.reduce(merge, { visitor, first_ms: time_ms, last_ms: time_ms, requests: 1, bytes });
      for (const visit of near) deleteTimer(endOf(visit));
      setTimer(endOf(merged));
      state.open.put([...open.filter((visit) => !near.includes(visit)), merged]);
    },
  })
  .onTimer(async ({ timeMs }, { state, emit }) => {
    const open = (await state.open.get()) ?? [];
    const rest = open.filter((visit) => endOf(visit) > timeMs);
    for (const visit of open) if (!rest.includes(visit)) emit(visit);
    if (rest.length > 0) state.open.put(rest);
    else state.open.clear();
  })
  .onRejected(reportRejection);

// Sessions under disorder. A request that arrives out of order can join two visits, and the server then merges them.
import { defineJob, statsState, windowed } from '@ebbstore/client';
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

export const visits = defineJob({ visit: windowed(statsState(), { session: PAUSE_MS }) })
  .emits<Visit>()
  .input('requests', {
    decode: readRequest,
    key: (request) => request.visitor,
    time: (request) => request.time_ms,
    disorder: '60s',
    onRecord: ({ bytes }, { state }) => state.visit.add(bytes),
  })
  .onWindow(({ startMs, endMs, value: { count, sum } }, { key, emit }) =>
    emit({ visitor: key, first_ms: startMs, last_ms: endMs - PAUSE_MS, requests: count, bytes: sum }),
  )
  .onRejected(reportRejection);

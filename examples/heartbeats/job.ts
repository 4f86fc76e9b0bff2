// One event for each device that stays silent for two hours. There are no timers: the expiry is the event.
import { defineJob, json, string, valueState } from '@ebbstore/client';
import { epochMs, reportRejection, rowOf, text } from '../runner/csv.js';

export const readReport = rowOf({ time_ms: epochMs, device: text });

export const heartbeats = defineJob({
  alive: valueState(string(), { time: 'event', ttl: '2h', notifyOnExpiry: true }),
})
  .emits<{ device: string; event: 'offline' | 'disordered'; report_ms: number }>()
  .input('reports', {
    decode: readReport,
    key: (report) => report.device,
    time: (report) => report.time_ms,
    disorder: '5m',
    ordered: json(),
    onRecord: (_report, { state }) => state.alive.put(''),
    onLate: ({ device, time_ms }, { emit }) => emit({ device, event: 'disordered', report_ms: time_ms }),
  })
  .onExpiry(({ entry }, { key, emit }) =>
    emit({ device: key, event: 'offline', report_ms: entry.timestampMs }),
  )
  .onRejected(reportRejection);

// One event for each device that stays silent for two hours. There are no timers: the expiry is the event.
import { defineJob, type SourceRecord, string, valueState } from '@ebbstore/client';
import { epochMs, type Row, reportRejection, rowOf, text } from '../runner/csv.js';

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
    // A write never moves a timestamp back, so the entry's is that of the latest report.
    onRecord: (_report, { state }) => state.alive.put(''),
  })
  .onExpiry(({ entry }, { key, emit }) =>
    emit({ device: key, event: 'offline', report_ms: entry.timestampMs }),
  )
  .onRejected((rejection, { emit }) => {
    if (rejection.reason !== 'late') return reportRejection(rejection);
    const { device, time_ms } = readReport(rejection.record as SourceRecord<Row>);
    emit({ device, event: 'disordered', report_ms: time_ms });
  });

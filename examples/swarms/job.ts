// Earthquake swarms: five or more quakes in one map cell, with no pause of six hours.
import { defineJob, statsState, windowed } from '@ebbstore/client';
import { epochMs, reportRejection, rowOf, text, whole } from '../runner/csv.js';

const PAUSE_MS = 6 * 3_600_000;
const LEAST_QUAKES = 5;

export const readQuake = rowOf({ time_ms: epochMs, cell: text, magnitude_100: whole });

export const swarms = defineJob({ swarm: windowed(statsState(), { session: PAUSE_MS }) })
  .emits<{ cell: string; first_ms: number; last_ms: number; quakes: number; strongest_100: number }>()
  .input('quakes', {
    decode: readQuake,
    key: (quake) => quake.cell,
    time: (quake) => quake.time_ms,
    disorder: '1h',
    onRecord: ({ magnitude_100 }, { state }) => state.swarm.add(magnitude_100),
  })
  .onWindow(({ startMs, endMs, value: { count, max } }, { key, emit }) => {
    if (count < LEAST_QUAKES) return;
    emit({ cell: key, first_ms: startMs, last_ms: endMs - PAUSE_MS, quakes: count, strongest_100: max });
  })
  .onRejected(reportRejection);

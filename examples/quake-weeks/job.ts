// The earthquakes of each map cell in every seven days that start at a UTC midnight. A quake is in seven such weeks.
import { defineJob, statsState, windowed } from '@ebbstore/client';
import { reportRejection } from '../runner/csv.js';
import { readQuake } from '../swarms/job.js';

export const quakeWeeks = defineJob({ week: windowed(statsState(), { hopping: '7d', every: '1d' }) })
  .emits<{ cell: string; start_ms: number; count: number; max_magnitude_100: number }>()
  .input('quakes', {
    decode: readQuake,
    key: (quake) => quake.cell,
    time: (quake) => quake.time_ms,
    disorder: '1h',
    onRecord: ({ magnitude_100 }, { state }) => state.week.add(magnitude_100),
  })
  .onWindow(({ startMs, value: { count, max } }, { key, emit }) =>
    emit({ cell: key, start_ms: startMs, count, max_magnitude_100: max }),
  )
  .onRejected(reportRejection);

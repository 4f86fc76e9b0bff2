// Timers by hand. An alarm goes off once a sensor has read over 80 °C for five minutes, even if it has fallen silent.
import { defineJob, int64, json, valueState } from '@ebbstore/client';
import { decimal, epochMs, reportRejection, rowOf, text } from '../runner/csv.js';

const LIMIT_CELSIUS = 80;
const PATIENCE_MS = 5 * 60_000;

export const readReading = rowOf({ time_ms: epochMs, sensor: text, celsius: decimal });

export const overheating = defineJob({ hotSinceMs: valueState(int64()) })
  .emits<{ sensor: string; hot_since_ms: number }>()
  .input('readings', {
    decode: readReading,
    key: (reading) => reading.sensor,
    time: (reading) => reading.time_ms,
    disorder: '1m',
    // Otherwise an older, cool reading could call off the alarm of a newer, hot one.
    ordered: json(),
    async onRecord({ time_ms, celsius }, { state, setTimer, deleteTimer }) {
      const sinceMs = await state.hotSinceMs.get();
      if (celsius > LIMIT_CELSIUS && sinceMs === undefined) {
        state.hotSinceMs.put(time_ms);
        setTimer(time_ms + PATIENCE_MS);
      } else if (celsius <= LIMIT_CELSIUS && sinceMs !== undefined) {
        state.hotSinceMs.clear();
        deleteTimer(sinceMs + PATIENCE_MS);
      }
    },
  })
  .onTimer(({ timeMs }, { key, emit }) => emit({ sensor: key, hot_since_ms: timeMs - PATIENCE_MS }))
  .onRejected(reportRejection);

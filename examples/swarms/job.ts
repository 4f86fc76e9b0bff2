// Earthquake swarms: five or more quakes in one map cell, with no pause of six hours. The stream is sparse and in order.
import { defineJob, json, valueState } from '@ebbstore/client';
import { epochMs, reportRejection, rowOf, text, whole } from '../runner/csv.js';

const PAUSE_MS = 6 * 3_600_000;
const LEAST_QUAKES = 5;

export const readQuake = rowOf({ time_ms: epochMs, cell: text, magnitude_100: whole });

interface Swarm {
  readonly first_ms: number;
  readonly last_ms: number;
  readonly quakes: number;
  readonly strongest_100: number;
}

// A write renews the entry, so it expires at the first pause. A quake that comes after the pause starts a new one.
export const swarms = defineJob({
  swarm: valueState(json<Swarm>(), { time: 'event', ttl: PAUSE_MS, notifyOnExpiry: true }),
})
  .emits<Swarm & { cell: string }>()
  .input('quakes', {
    decode: readQuake,
    key: (quake) => quake.cell,
    time: (quake) => quake.time_ms,
    async onRecord({ time_ms, magnitude_100 }, { state }) {
      const {
        first_ms = time_ms,
        quakes = 0,
        strongest_100 = magnitude_100,
      } = (await state.swarm.get()) ?? {};
      state.swarm.put({
        first_ms,
        last_ms: time_ms,
        quakes: quakes + 1,
        strongest_100: Math.max(strongest_100, magnitude_100),
      });
    },
  })
  .onExpiry(({ entry: { value } }, { key, emit }) => {
    if (value.quakes >= LEAST_QUAKES) emit({ cell: key, ...value });
  })
  .onRejected(reportRejection);

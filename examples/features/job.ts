// Three features per request: a sliding-window mean, a decayed score and a custom aggregate.
import { customAggregatingState, decayState, defineJob, json, listState } from '@ebbstore/client';
import { reportRejection } from '../runner/csv.js';
import { readRequest } from '../visitor-features/job.js';

type Counts = [section: string, count: number][];

const whileActive = { time: 'event', ttl: '90m' } as const;

export const features = defineJob({
  sizes: listState(json<number>(), { time: 'event', ttl: '10m' }),
  heat: decayState('5m', whileActive),
  // The section asked for most often; of equals, the one that came first.
  favourite: customAggregatingState(
    json<Counts>(),
    {
      create: (): Counts => [],
      add(counts, section: string) {
        const tally = new Map(counts);
        return [...tally.set(section, (tally.get(section) ?? 0) + 1)];
      },
      result: (counts) => counts.reduce((best, each) => (each[1] > best[1] ? each : best))[0],
    },
    whileActive,
  ),
})
  .emits<{ visitor: string; mean_bytes: number; heat: number; favourite: string }>()
  .input('requests', {
    decode: readRequest,
    key: (request) => request.visitor,
    time: (request) => request.time_ms,
    disorder: '60s',
    async onRecord({ visitor, section, bytes }, { state, emit }) {
      state.sizes.append(bytes);
      const [sizes, heat = 0, favourite = section] = await Promise.all([
        state.sizes.values(),
        state.heat.add(1),
        state.favourite.add(section),
      ]);
      const mean_bytes = Math.round(sizes.reduce((sum, size) => sum + size) / sizes.length);
      emit({ visitor, mean_bytes, heat: Number(heat.toFixed(3)), favourite });
    },
  })
  .onRejected(reportRejection);

// Three features per request: a rolling mean, a decayed score and a custom aggregate. None knows of later requests.
import { customAggregatingState, decayState, defineJob, json, rolling, statsState } from '@ebbstore/client';
import { reportRejection } from '../runner/csv.js';
import { readRequest } from '../visitor-features/job.js';

type Counts = [section: string, count: number][];

const whileActive = { time: 'event', ttl: '90m' } as const;

export const features = defineJob({
  sizes: rolling(statsState(), { last: '10m', every: '1s', time: 'event' }),
  heat: decayState('5m', whileActive),
  // The section asked for most often; of equals, the one that came first.
  favourite: customAggregatingState(
    json<Counts>(),
    {
      create: (): Counts => [],
      add: (counts, name: string) => [...new Map(counts).set(name, (new Map(counts).get(name) ?? 0) + 1)],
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
    ordered: json(),
    async onRecord({ visitor, section, bytes }, { state, emit }) {
      const [{ sum, count } = { sum: bytes, count: 1 }, heat = 1, favourite = section] = await Promise.all([
        state.sizes.add(bytes),
        state.heat.add(1),
        state.favourite.add(section),
      ]);
      emit({ visitor, mean_bytes: Math.round(sum / count), heat: Number(heat.toFixed(3)), favourite });
    },
  })
  .onRejected(reportRejection);

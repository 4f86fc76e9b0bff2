// The jobs that test/kafka/README.md specifies.
import { randomUUID } from 'node:crypto';
import { broadcastState, defineJob, reducingState, string, valueState } from '@ebbstore/client';
import { visits } from '../../../examples/visits/job.js';

const count = reducingState('sum');
const byKafkaKey = { decode: (record) => record, key: ({ key }) => key };

const merged = (input: string) => ({
  ...byKafkaKey,
  time: ({ timeMs }) => timeMs,
  async onRecord({ value }, { state, emit, setTimer }) {
    if (value?.length) setTimer(Number(value));
    emit(`${input} ${await state.count.add(1)} ${(await state.rules.get('mode')) ?? 'none'}`);
  },
});

const [{ functions: requests }] = visits.plan.inputs;

export const jobs = {
  count: defineJob({ count }).input('in', {
    ...byKafkaKey,
    onRecord: async (_record, { state, emit }) => emit(await state.count.add(1)),
  }),

  tagged: defineJob({ count, tag: valueState(string()) }).input('in', {
    ...byKafkaKey,
    async onRecord({ value }, { state, emit }) {
      if (value === null) return void [state.count.clear(), state.tag.clear()];
      const [tag, previous] = [randomUUID(), (await state.tag.get()) ?? ''];
      state.tag.put(tag);
      emit({ count: await state.count.add(1), tag, previous, padding: 'x'.repeat(Number(value)) });
    },
  }),

  merge: defineJob({ count, rules: broadcastState(string(), string()) })
    .broadcast('rules', {
      decode: (record) => record,
      time: ({ timeMs }) => timeMs,
      onRecord: ({ value }, { state }) => state.rules.put('mode', String(value)),
    })
    .input('left', merged('left'))
    .input('right', merged('right'))
    .onTimer(({ timeMs }, { emit }) => emit(`timer ${timeMs}`)),

  visits: defineJob({ ...visits.plan.states, requests: count })
    .input('requests', {
      ...requests,
      decode: ({ value }) => JSON.parse(value),
      onRecord(request, context) {
        context.state.requests.add(1);
        return requests.onRecord(request, context);
      },
    })
    .onWindow(visits.plan.onWindow),
};

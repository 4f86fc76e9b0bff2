import { quote } from '../../base/errors.js';
import { count, span } from '../../host/findings/wording.js';
import type { InputReading, JobReading, StoreReading } from '../readings.js';
import { type Items, sumOf, type TableSpec } from './table.js';
import type { JobCells } from './view.js';
import { NOTHING } from './wording.js';

interface JobInput {
  readonly store: string;
  readonly job: JobReading;
  readonly input: InputReading;
}

type Inputs = Items<JobInput>;

export function jobInputsOf({ store, job }: StoreReading): JobInput[] {
  return job?.inputs.map((input) => ({ store: store.name, job, input })) ?? [];
}

const handledOf = (inputs: Inputs): number => sumOf(inputs, ({ input }) => input.handled);
const lagOf = (inputs: Inputs): number => Math.max(...inputs.map(({ input }) => input.lagMs ?? -Infinity));
const callsOf = (inputs: Inputs): number => sumOf(inputs, ({ job }) => job.calls);
const meanMsOf = (inputs: Inputs): number =>
  sumOf(inputs, ({ job }) => job.handlerMs) / (callsOf(inputs) || 1);

export const JOB_TABLE: TableSpec<JobInput, JobCells> = {
  storeOf: ({ store }) => store,
  partOf: ({ input }) => input.name,
  weightOf: ({ input }) => input.handled,
  cellsOf(inputs) {
    const stopped = inputs.filter(({ job }) => !job.isRunning).length;
    const status = stopped === inputs.length ? ' (stopped)' : ` (${count(stopped)} stopped)`;
    const reasons = [...rejectionsOf(inputs)].map(([reason, records]) => `${count(records)} ${reason}`);
    const lagMs = lagOf(inputs);
    const meanMs = meanMsOf(inputs).toLocaleString('en', { maximumSignificantDigits: 2 });
    return {
      input: quote(inputs[0].input.name) + (stopped > 0 ? status : ''),
      handled: count(handledOf(inputs)),
      rejected: reasons.join(', ') || 'none',
      lag: lagMs === -Infinity ? NOTHING : span(Math.max(0, lagMs)),
      handlerTime: callsOf(inputs) > 0 ? `${meanMs} ms` : NOTHING,
    };
  },
  sortKeys: {
    input: ([{ input }]) => input.name,
    handled: handledOf,
    rejected: (inputs) => sumOf([...rejectionsOf(inputs).values()], (records) => records),
    lag: lagOf,
    handlerTime: meanMsOf,
  },
};

function rejectionsOf(inputs: Inputs): Map<string, number> {
  const sums = new Map<string, number>();
  for (const [reason, records] of inputs.flatMap(({ input }) => Object.entries(input.rejected)))
    if (records > 0) sums.set(reason, (sums.get(reason) ?? 0) + records);
  return sums;
}

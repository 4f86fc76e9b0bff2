import { quote } from '../../base/errors.js';
import type { InputReading, JobReading, StoreReading } from '../readings.js';
import type { JobRow, Some } from './view.js';
import { count, NOTHING, some, span } from './wording.js';

const MAX_JOB_ROWS = 30;

export function jobRowsOf(stores: readonly StoreReading[]): Some<JobRow> {
  const inputs = stores.flatMap(({ store, job }) =>
    (job?.inputs ?? []).map((input) => ({ store, job, input })),
  );
  return some(inputs, MAX_JOB_ROWS, ({ store, job, input }) => jobRow(store.name, job as JobReading, input));
}

function jobRow(store: string, { isRunning, calls, handlerMs }: JobReading, input: InputReading): JobRow {
  const { name, handled, rejected, lagMs } = input;
  const reasons = Object.entries(rejected).flatMap(([reason, records]) =>
    records > 0 ? `${count(records)} ${reason}` : [],
  );
  const meanMs = (handlerMs / calls).toLocaleString('en', { maximumSignificantDigits: 2 });
  return {
    store,
    input: quote(name) + (isRunning ? '' : ' (stopped)'),
    handled: count(handled),
    rejected: reasons.join(', ') || 'none',
    lag: lagMs === undefined ? NOTHING : span(Math.max(0, lagMs)),
    handlerTime: calls > 0 ? `${meanMs} ms` : NOTHING,
  };
}

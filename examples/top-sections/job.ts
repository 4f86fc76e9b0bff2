// Two stages: the first counts each section's requests by the hour, and the second finds each hour's busiest section.
import {
  type Client,
  createWorker,
  defineJob,
  json,
  listState,
  reducingState,
  type Sink,
  type Source,
  type SourceRecord,
  windowed,
} from '@ebbstore/client';
import { type Row, reportRejection } from '../runner/csv.js';
import { readRequest } from '../visitor-features/job.js';

interface Count {
  readonly start_ms: number;
  readonly section: string;
  readonly requests: number;
}

const HOURS = { tumbling: '1h' } as const;

const countBySection = defineJob({ requests: windowed(reducingState('sum'), HOURS) })
  .emits<Count>()
  .input('requests', {
    decode: readRequest,
    key: (request) => request.section,
    time: (request) => request.time_ms,
    disorder: '60s',
    onRecord: (_request, { state }) => state.requests.add(1),
  })
  .onWindow(({ startMs, value }, { key, emit }) => emit({ start_ms: startMs, section: key, requests: value }))
  .onRejected(reportRejection);

// Windows close in time order, and by key within one time. So no count is late, and of equals the first section wins.
const busiestByHour = defineJob({ counts: windowed(listState(json<Count>()), HOURS) })
  .emits<Count>()
  .input('counts', {
    decode: ({ value }: SourceRecord<Count>) => value,
    key: (count) => count.start_ms,
    time: (count) => count.start_ms,
    onRecord: (count, { state }) => state.counts.append(count),
  })
  .onWindow(({ value }, { emit }) =>
    emit(value.reduce((best, each) => (each.requests > best.requests ? each : best))),
  )
  .onRejected(reportRejection);

/** Runs one stage after the other. The log between them is in memory, where a service would have a Kafka topic. */
export async function findTopSections(
  client: Client,
  store: string,
  requests: Source<Row>,
  sink: Sink<Count>,
): Promise<void> {
  // Output is delivered at least once, and a repeat has the same id.
  const log = new Map<string, Count>();
  const toLog: Sink<Count> = {
    write(outputs) {
      for (const { id, value } of outputs) log.set(id, value);
    },
  };
  await createWorker(client, countBySection, { store, sources: { requests }, sink: toLog }).drain();

  let firstOffset: number | undefined;
  const counts: Source<Count> = {
    async *read({ position = 0n }) {
      // This run's log goes on where the last one's ended.
      firstOffset ??= Number(position);
      yield [...log.values()].map((value, index) => ({ offset: (firstOffset as number) + index, value }));
    },
  };
  const second = { store: `${store}-hours`, sources: { counts }, sink };
  await createWorker(client, busiestByHour, second).drain({ all: true });
}

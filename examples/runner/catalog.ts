// Connects each example to CSV files.
import {
  type Client,
  createWorker,
  type DrainOptions,
  type Job,
  type Sink,
  type Source,
  type States,
} from '@ebbstore/client';
import { features } from '../features/job.js';
import { heartbeats, readReport } from '../heartbeats/job.js';
import { loginFraud, readLogin } from '../login-fraud/job.js';
import { orderJoin, readSide } from '../order-join/job.js';
import { overheating, readReading } from '../overheating/job.js';
import { quakeWeeks } from '../quake-weeks/job.js';
import { readQuake, swarms } from '../swarms/job.js';
import { findTopSections } from '../top-sections/job.js';
import { computeFeatures, readRequest, states } from '../visitor-features/job.js';
import { type Visit, visits } from '../visits/job.js';
import type { Row } from './csv.js';

export interface Run {
  readonly client: Client;
  readonly store: string;
  readonly sources: Readonly<Record<string, Source<Row>>>;
  readonly batchSize: number;
  readonly watermarkEvery?: number;
  print(rows: readonly object[]): void;
}

export interface Example {
  /** The columns of each input. Its sample is the file of that name in the example's folder. */
  readonly inputs: Readonly<Record<string, readonly string[]>>;
  readonly columns: string;
  run(run: Run): Promise<void>;
}

function sinkOf(print: Run['print']): Sink<object> {
  return { write: (outputs) => print(outputs.map(({ value }) => value)) };
}

function drain<O extends object>(
  job: Job<States, O, Record<string, Row>>,
  options?: DrainOptions,
): Example['run'] {
  return ({ client, store, sources, batchSize, print }) =>
    createWorker(client, job, { store, sources, sink: sinkOf(print), commitRecords: batchSize }).drain(
      options,
    );
}

export const EXAMPLES: Readonly<Record<string, Example>> = {
  'visitor-features': {
    inputs: { requests: readRequest.columns },
    columns: 'visitor,requests,quota_bytes,sections,recent_bytes',
    async run({ client, store, sources, watermarkEvery, print }) {
      const opened = await client.open(store, states);
      for await (const rows of computeFeatures(opened, sources.requests as Source<Row>, watermarkEvery))
        print(rows);
    },
  },
  visits: {
    inputs: { requests: readRequest.columns },
    columns: 'visitor,first_ms,last_ms,requests,bytes',
    async run(run) {
      const batches: (readonly object[])[] = [];
      try {
        await drain(visits)({ ...run, print: (rows) => batches.push(rows) });
      } finally {
        const all = batches.flat() as Visit[];
        run.print(
          all.sort(
            (a, b) =>
              Number(a.visitor > b.visitor) - Number(a.visitor < b.visitor) || a.first_ms - b.first_ms,
          ),
        );
      }
    },
  },
  'login-fraud': {
    inputs: { logins: readLogin.columns },
    columns: 'user,time_ms,distance_km,known_since_ms',
    run: drain(loginFraud),
  },
  heartbeats: {
    inputs: { reports: readReport.columns },
    columns: 'device,event,report_ms',
    run: drain(heartbeats),
  },
  'order-join': {
    inputs: { orders: readSide.columns, payments: readSide.columns },
    columns: 'order,status,ordered_cents,paid_cents',
    run: drain(orderJoin),
  },
  features: {
    inputs: { requests: readRequest.columns },
    columns: 'visitor,mean_bytes,heat,favourite',
    run: drain(features),
  },
  swarms: {
    inputs: { quakes: readQuake.columns },
    columns: 'cell,first_ms,last_ms,quakes,strongest_100',
    run: drain(swarms),
  },
  'quake-weeks': {
    inputs: { quakes: readQuake.columns },
    columns: 'cell,start_ms,count,max_magnitude_100',
    run: drain(quakeWeeks, { all: true }),
  },
  overheating: {
    inputs: { readings: readReading.columns },
    columns: 'sensor,hot_since_ms',
    run: drain(overheating),
  },
  'top-sections': {
    inputs: { requests: readRequest.columns },
    columns: 'start_ms,section,requests',
    run: ({ client, store, sources, print }) =>
      findTopSections(client, store, sources.requests as Source<Row>, sinkOf(print)),
  },
};

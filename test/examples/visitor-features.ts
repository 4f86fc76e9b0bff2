import { readFileSync } from 'node:fs';
import { connect } from '@ebbstore/client';
import { expect, onTestFinished, test } from 'vitest';
import { useServer } from '../../clients/typescript/test/fixture.js';
import { csvSource } from '../../examples/runner/csv.js';
import { computeFeatures, readRequest, states } from '../../examples/visitor-features/job.js';
import { TestServer } from '../support/server.js';

/** Declares the tests that `input` gives the rows of `expected`, however the run is disturbed. */
export function testDisturbances(input: string, expected: string, batchSize: number): void {
  const it = useServer();
  const check = async (halfWay: (name: string) => Promise<unknown>, watermarkEvery = 1): Promise<void> => {
    const wanted = readFileSync(expected, 'utf8').trim().split('\n').slice(1);
    const source = csvSource(input, readRequest.columns, batchSize);
    const first = await it.client.open(it.name(), states);
    const lines: string[] = [];
    const keep = (rows: object[]): number => lines.push(...rows.map((row) => Object.values(row).join()));
    for await (const rows of computeFeatures(first, source, watermarkEvery))
      if (keep(rows) >= wanted.length / 2) break;
    expect(lines.length).toBeLessThan(wanted.length);
    const second = (await halfWay(first.name)) ?? first;
    for await (const rows of computeFeatures(second, source, watermarkEvery)) keep(rows);
    expect(lines).toEqual(wanted);
  };

  test('when the store is streamed to a second server half-way', () =>
    check(async (name) => {
      const server = await TestServer.start();
      const client = connect(server.address);
      onTestFinished(() => client.close().then(() => server.dispose()));
      await client.restore(name, it.client.snapshot(name));
      return client.open(name, states);
    }));

  test('when the server is killed between two batches', () => check(() => it.server.restart('SIGKILL')));

  test('when watermarks are sent only every 100 rows', () => check(async () => {}, 100));
}

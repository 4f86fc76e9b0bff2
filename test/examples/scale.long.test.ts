import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createWorker } from '@ebbstore/client';
import { expect, test } from 'vitest';
import { useServer } from '../../clients/typescript/test/fixture.js';
import { heartbeats } from '../../examples/heartbeats/job.js';
import { orderJoin } from '../../examples/order-join/job.js';
import { runExample } from './command.js';
import { asRow, drained, MINUTE, START_MS, sorted } from './streams.js';

const it = useServer();

test('each silence of 100,000 devices is reported once', async () => {
  const first = Array.from({ length: 100_000 }, (_, index) => ({
    time_ms: START_MS + index,
    device: `d${index}`,
  }));
  const again = (share, minutes) =>
    first
      .filter((_, index) => index % 10 === share)
      .map((report) => ({ ...report, time_ms: report.time_ms + minutes * MINUTE }));
  const [inTime, tooLate] = [again(0, 119), again(1, 130)];
  const outputs = await drained(
    it.client,
    it.name(),
    heartbeats,
    { reports: [...first, ...inTime, ...tooLate] },
    20_000,
  );
  const lastReports = [...first.filter((_, index) => index % 10 !== 0), ...inTime, ...tooLate];
  const expected = lastReports.map(({ device, time_ms }) => ({
    device,
    event: 'offline',
    report_ms: time_ms,
  }));
  expect(sorted(outputs.map(({ value }) => value))).toEqual(sorted(expected));
});

test("the join's state levels off under endless input", async () => {
  const store = it.name();
  // An order a second, of which every other one is paid: about 900 wait at any time.
  const endless = (every, delayMs) => ({
    async *read() {
      for (let offset = 0; ; offset += every) {
        yield [
          { offset, value: asRow({ time_ms: START_MS + offset * 1000 + delayMs, order: offset, cents: 1 }) },
        ];
      }
    },
  });
  const sizes = [];
  const worker = createWorker(it.client, orderJoin, {
    store,
    sources: { orders: endless(1, 0), payments: endless(2, 5000) },
    sink: { write() {} },
    commitRecords: 1000,
    async onCommit(positions) {
      const { states } = await it.client.admin.describeStore(store);
      if (positions.get('orders') > 2000n)
        sizes.push(states.reduce((sum, { entries }) => sum + Number(entries), 0));
      if (positions.get('orders') > 30_000n) void worker.stop();
    },
  });
  await worker.run();
  expect(sizes.length).toBeGreaterThan(20);
  expect(Math.min(...sizes)).toBeGreaterThan(850);
  expect(Math.max(...sizes)).toBeLessThan(1050);
});

test.each([
  ['visits', 'v1,1700000000000,1700000030000,3,2500'],
  ['login-fraud', 'u2,1700144600000,5570,1700000600000'],
  ['heartbeats', 'd3,disordered,1700001800000'],
  ['order-join', 'o3,unordered,,12000'],
  ['features', 'v1,1500,1.5,news'],
  ['swarms', '10N20E,1700000000000,1700020000000,5,340'],
  ['quake-weeks', '10N20E,1699920000000,4,340'],
  ['overheating', 's2,1700000060000'],
  ['top-sections', '1699999200000,sport,2'],
])('%s runs on its sample', async (name, line) => {
  const { stdout, ...rest } = await runExample(name, '--address', it.server.address);
  expect(rest).toEqual({ stderr: '' });
  expect(stdout.split('\n')).toContain(line);
});

test("a spreadsheet's CSV is read, and a bad row is named", async () => {
  const file = join(it.server.directory, 'reports.csv');
  writeFileSync(file, '\ufeffDevice;Time_ms\r\n"a;b"; 1700000000000\r\n;\r\nc;1.7E+12\r\nd;1700000000\r\n');
  expect(await runExample('heartbeats', file)).toMatchObject({
    code: 1,
    stdout: 'device,event,report_ms\na;b,offline,1700000000000\n',
    stderr: expect.stringMatching(/^Line 4 .* unreadable. time_ms is "1.7E\+12".*\nLine 5 .*not seconds/),
  });
});

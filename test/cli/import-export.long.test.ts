import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { arraySource, connect, createWorker, defineJob, reducingState } from '@ebbstore/client';
import { expect, onTestFinished, test } from 'vitest';
import { capture } from '../../src/snapshot/capture/capture.js';
import { importLines } from '../../src/snapshot/jsonl/import-lines.js';
import { StoreBuilder } from '../../src/store/builder/store-builder.js';
import { ebbstore, ebbstoreJson } from '../support/command.js';
import { bytes, contentsOf, put, snapshotContents } from '../support/contents.js';
import { InProcessServer, START_MS } from '../support/in-process.js';
import { ManualClock } from '../support/manual-clock.js';
import { testDirectory, testPacer } from '../support/storage.js';
import { Workload } from '../support/workload.js';

async function imported(input: string | Buffer) {
  const builder = new StoreBuilder(testDirectory());
  try {
    await importLines(builder, Readable.from([Buffer.from(input)]), START_MS);
    const lines = await contentsOf([capture('s', (await builder.view()).session, testPacer())]);
    return lines.filter(({ type }) => type === 'entry');
  } finally {
    await builder.close();
  }
}

test('export and then import loses nothing', async () => {
  const { client } = await InProcessServer.start();
  const workload = new Workload('s', 4);
  await workload.open(client);
  for (let step = 0; step < 12; step++) await workload.step(client);
  const extremes = [
    {
      name: 'min',
      reducing: { reducer: 'REDUCER_MIN' },
      ttl: { ttlMs: 2 ** 53 - 1, updateType: 'UPDATE_TYPE_ON_CREATE' },
    },
    {
      name: 'max',
      reducing: { reducer: 'REDUCER_MAX', numberType: 'NUMBER_TYPE_DOUBLE' },
      ttl: { ttlMs: 400 * 86_400_000 + 1 },
    },
    { name: 'text', value: {} },
  ];
  await client.call('Open', { store: 's', states: extremes });
  await client.execute(
    's',
    { state: 'min', add: { int64Value: '-9223372036854775808' } },
    { state: 'max', add: { doubleValue: -0 } },
    { state: 'notifying', key: bytes('gone'), put: { mapKey: bytes('queued') }, ttlMs: 1 },
    put('kept', 'gone', '', { ttlMs: 1 }),
    { setClock: { timeMs: 800 } },
    { pollEvents: {} },
    put('text', '\ufeff\u202e', '\u001b[2J\u009b\r\n'),
    { setPosition: { source: '\u0000', offset: '9223372036854775807' } },
  );
  const cwd = testDirectory();
  writeFileSync(join(cwd, 'a.ebb'), await client.snapshot('s'));

  const { stdout } = await ebbstore(['export', 'a.ebb'], { cwd });
  expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  for (const part of [
    '"base64"',
    '"-9223372036854775808"',
    '"value":"-0"',
    '"timer"',
    '"expiry"',
    '"expired":true',
  ]) {
    expect(stdout).toContain(part);
  }
  expect(await ebbstore(['import', '-', 'b.ebb'], { cwd, input: stdout })).toMatchObject({ code: 0 });
  const [before, after] = await Promise.all(
    ['a.ebb', 'b.ebb'].map((name) => snapshotContents(readFileSync(join(cwd, name)))),
  );
  expect(after).toEqual(before);
  expect((await ebbstore(['export', 'b.ebb'], { cwd })).stdout).toBe(stdout);

  const cut = await ebbstore(['import', '-', 'c.ebb'], {
    cwd,
    input: stdout.slice(0, stdout.lastIndexOf('{"type":"end"}')),
  });
  expect(cut).toMatchObject({ code: 1, stderr: expect.stringContaining('cut short') });
  expect(readdirSync(cwd)).toEqual(['a.ebb', 'b.ebb']);
});

test('the export of a job that was drained past the present imports, unless it has lost its version', async () => {
  const nowMs = Date.now();
  const dueMs = nowMs + 30 * 86_400_000;
  const { client, address } = await InProcessServer.start({}, new ManualClock(nowMs));
  const job = defineJob({ fired: reducingState('sum', { time: 'event' }) })
    .input('in', {
      decode: ({ value }) => value,
      key: (key) => key,
      time: () => nowMs,
      onRecord: (_key, { setTimer }) => setTimer(dueMs),
    })
    .onTimer((_timer, { state }) => state.fired.add(1))
    .onRejected(({ message }) => expect.fail(message));
  const connection = connect(address);
  onTestFinished(() => connection.close());
  await createWorker(connection, job, { store: 's', sources: { in: arraySource(['a']) } }).drain({
    all: true,
  });
  const cwd = testDirectory();
  writeFileSync(join(cwd, 'a.ebb'), await client.snapshot('s'));

  const { stdout } = await ebbstore(['export', 'a.ebb'], { cwd });
  for (const part of [`"watermarkMs":${dueMs}`, `"timestampMs":${dueMs - 1}`]) expect(stdout).toContain(part);
  expect(await ebbstore(['import', '-', 'b.ebb'], { cwd, input: stdout })).toMatchObject({
    code: 0,
    stderr: '',
  });
  expect((await ebbstore(['export', 'b.ebb'], { cwd })).stdout).toBe(stdout);

  const byHand = await ebbstore(['import', '-', 'c.ebb'], { cwd, input: stdout.replace('"version":1,', '') });
  expect(byHand.stderr).toMatch(/in the future.*keep its first line/);
});

test('inspect gives sizes, ages and the expired share', async () => {
  const { client, clock } = await InProcessServer.start();
  const ttl = { ttlMs: 1000, cleanup: { keepExpiredInSnapshots: true, disableBackground: true } };
  await client.call('Open', { store: 's', states: [{ name: 'v', value: {}, ttl }] });
  for (const key of ['a', 'b', 'c', 'd']) {
    await client.execute('s', put('v', key, '123'));
    clock.advance(300);
  }
  const file = join(testDirectory(), 'a.ebb');
  writeFileSync(file, await client.snapshot('s'));
  expect((await ebbstoreJson(['inspect', file])).states).toMatchObject([
    { entries: 4, sizeBytes: 16, expired: 1, expiredNow: 4, ageMs: { newest: 300, mean: 750, oldest: 1200 } },
  ]);
  expect((await ebbstore(['inspect', file])).stdout).toMatch(
    /v +value +1s +4 +16 B +300ms +750ms +1.2s +25.0% +100.0%/,
  );
});

const STATES = [
  '{"type":"state","name":"v","kind":"value"}',
  '{"type":"state","name":"n","kind":"sum","time":"event"}',
  '{"type":"state","name":"l","kind":"list","maxLength":2}',
].join('\n');

test('a file as editors save it reads like a clean one', async () => {
  const clean = `${STATES}\n{"state":"v","key":"å","value":"1"}\n`;
  const saved = `\ufeff${clean.replaceAll('\n', ' \r\n\r\n')}`.trimEnd();
  expect(await imported(saved)).toEqual(await imported(clean));
  expect(await imported(clean.replaceAll('\n', '\r'))).toEqual(await imported(clean));
  expect(await imported(clean)).toEqual([
    { type: 'entry', state: 'v', key: 'å', value: '1', timestampMs: START_MS },
  ]);
});

test('elements with no numbers are appended in the order of their lines, up to the cap', async () => {
  const lines = ['a', 'b', 'c'].flatMap((value) =>
    ['x', 'y'].map((key) => JSON.stringify({ state: 'l', key, value })),
  );
  const elements = await imported([STATES, ...lines].join('\n'));
  expect(elements.map(({ key, value, sequence }) => `${key}${sequence}${value}`)).toEqual([
    'x1b',
    'x2c',
    'y1b',
    'y2c',
  ]);
});

test.each([
  ['{"state":"v","key":"k",', 'it is not JSON'],
  ['[', 'To turn an array into lines'],
  ['{"state":"v","key":"k","value":"","timestampMs":1700000000}', 'looks like seconds'],
  ['{"type":"timer","key":"k","time":"event","timeMs":1700000000}', 'looks like seconds'],
  ['1', 'a line must be one JSON object'],
  ['{"state":"w","key":"k","value":""}', 'no earlier line declares state "w"'],
  ['{"state":"v","key":7,"value":""}', '"key" must be a string'],
  ['{"state":"v","key":"k","value":{"a":1}}', '"value" must be a string'],
  ['{"state":"v","key":"\\ud800","value":""}', 'half a character'],
  ['{"state":"v","key":"k","value":"","tll":1}', '"tll" is not a known field'],
  ['{"state":"v","key":"k","mapKey":"m","value":""}', '"mapKey" goes only with a map'],
  ['{"state":"v","key":"k","value":"","timestampMs":1700000000000000}', 'in the future'],
  ['{"state":"v","key":"first","value":""}', 'an earlier line has the same entry'],
  [`{"state":"v","key":"${'k'.repeat(1601)}","value":""}`, 'takes 1601 bytes'],
  ['{"state":"n","key":"k","value":9007199254740993,"timestampMs":1}', 'in quotes if it is beyond 2^53'],
  ['{"state":"n","key":"k","value":1}', '"timestampMs" must be a whole number'],
  ['{"type":"state","name":"t","kind":"value","ttl":30}', '"ttl" must be a duration with a unit'],
  ['{"type":"state","name":"t","kind":"value","ttl":"3 dys"}', '"ttl" must be a duration with a unit'],
  ['{"type":"state","name":"v","kind":"map"}', 'declared twice'],
  ['{"type":"store"}', 'must be the first line'],
  [Buffer.from('{"state":"v","key":"å","value":""}', 'latin1'), 'it is not UTF-8'],
])('a bad line is reported with its number and cause: %s', async (line, cause) => {
  const input = Buffer.concat([
    bytes(`${STATES}\n{"state":"v","key":"first","value":""}\n\n`),
    Buffer.from(line),
  ]);
  const error = await imported(input).catch((thrown) => thrown);
  expect(error.message).toMatch(/^Line 6: /);
  expect(error.message).toContain(cause);
});

test.each([
  ['"clockMs":1700000000000000', 'in the future'],
  ['"clockMs":1700000000', 'looks like seconds'],
  ['"watermarkMs":1700000000', 'looks like seconds'],
  ['"inputs":[{"name":"","isIdle":false,"timeMs":1700000000000000}]', 'in the future'],
])("a store's clock in another unit is refused: %s", async (field, cause) => {
  await expect(imported(`{"type":"store",${field}}`)).rejects.toThrow(cause);
});

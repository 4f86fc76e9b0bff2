import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { Fixture } from '../server/fixture.js';
import { ebbstore } from '../support/command.js';
import { storeContents } from '../support/contents.js';
import { testDirectory } from '../support/storage.js';
import { commandsFor } from './support.js';
import { ALL_EVENTS, CONFIG, eventsAtTheEnd, fillMidWindow } from './windows.js';

const fixture = Fixture.shared({ args: ['--config', CONFIG] });
let commands: ReturnType<typeof commandsFor>;
beforeAll(async () => {
  commands = commandsFor(fixture.server);
  await fillMidWindow(fixture.client, 's');
});

/** What the command prints, with one `|` between the cells of a table. */
async function shown(...args: string[]): Promise<string[]> {
  const { stdout, stderr } = await commands.run(...args);
  return (stdout + stderr).trimEnd().replace(/ {2,}/g, '|').replaceAll('1970-01-01 ', '').split('\n');
}

describe('the commands', () => {
  test('describe gives back the declarations, and counts closed windows as events', async () => {
    const { states, queuedExpiries } = await commands.json('describe', 's');
    const declared = states.map(({ name, entries, sizeBytes, entriesCleanedUp, cleanupLagMs, ...plain }) => [
      name,
      plain,
    ]);
    expect(Object.fromEntries(declared)).toEqual(parse(readFileSync(CONFIG, 'utf8')).stores.s.states);
    expect(queuedExpiries).toBe(5);
    const lines = await shown('describe', 's');
    expect(lines).toContain('Queued events:|5');
    expect(lines.slice(-9).map((line) => line.split('|').toSpliced(4, 3).join('|'))).toEqual([
      'STATE|KIND|WINDOW|TTL|SETTINGS',
      'perMinute|sum|tumbling 1m|-|allowedLateness: 30s',
      'peak|max|hopping 3m every 1m|-|numberType: double, offset: 15s',
      'visit|stats|session gap 20s|-|-',
      'pages|list|session gap 20s|-|codec: string',
      'ticks|sum|tumbling 500ms|-|time: processing',
      'lastHour|sum|rolling 1h every 10m|-|-',
      'byPage|counters|-|none|reducer: max, mapKeyCodec: string',
      'cart|map|-|30m|expiresWhole: true',
    ]);
  });

  test('get gives the window at the event clock, or at the time that it is given', async () => {
    expect(await commands.json('get', 's', 'peak', 'u1')).toEqual({
      value: 2.5,
      timestampMs: -105_000,
      window: { startMs: -105_000, endMs: 75_000 },
      asOfMs: 65_000,
    });
    expect(await shown('get', 's', 'perMinute', 'u1', '--event-time', '70000')).toEqual([
      'Value:|1',
      'From:|00:01:00Z',
      'Until:|00:02:00Z',
    ]);
    expect(await shown('get', 's', 'ticks', 'u1')).toEqual([
      'Value:|4',
      'From:|00:10:00Z',
      'Until:|00:10:00.500Z',
    ]);
    expect(await commands.json('get', 's', 'lastHour', 'u1')).toMatchObject({
      value: '7',
      window: { startMs: -2_400_000, endMs: 1_200_000 },
    });
    expect(await shown('get', 's', 'pages', 'u1')).toEqual(['VALUE|TIMESTAMP', '/c|00:01:10.250Z']);
    expect(await shown('get', 's', 'byPage', 'u1')).toMatchInlineSnapshot(`
      [
        "MAP KEY|VALUE|TIMESTAMP|EXPIRES",
        "/a|9|00:00:00Z|never",
        "/b|2|00:00:00Z|never",
      ]
    `);
    expect((await commands.run('get', 's', 'byPage', 'u1', '--map-key', '/a', '--raw')).stdout).toBe('9');
  });

  test('get says why it finds no window', async () => {
    expect(await commands.run('get', 's', 'visit', 'u1')).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('visit has no window for "u1" at the event clock. Try --event-time.'),
    });
    expect(await commands.run('get', 's', 'ticks', 'u1', '--event-time', '5')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('ticks is in processing time'),
    });
  });

  test('scan gives each pane with its bounds', async () => {
    expect(await shown('scan', 's', 'peak')).toEqual([
      'KEY|VALUE|FROM|UNTIL',
      'u1|2.5|1969-12-31 23:59:15Z|00:00:15Z',
      'u1|1.5|00:00:15Z|00:01:15Z',
    ]);
    expect(await commands.jsonLines('scan', 's', 'byPage')).toEqual([
      { key: 'u1', mapKey: '/a', value: '9', timestampMs: 0 },
      { key: 'u1', mapKey: '/b', value: '2', timestampMs: 0 },
    ]);
  });

  test('key show gives open and closed windows', async () => {
    const closed = (await commands.jsonLines('key', 'show', 's', 'u1')).filter(
      ({ type }) => type === 'window',
    );
    const event = (state: string, startMs: number, endMs: number, content: object) => ({
      ...{ type: 'window', state, key: 'u1', window: { startMs, endMs }, late: false },
      ...content,
    });
    const elements = [
      { value: '/a', timestampMs: 1000 },
      { value: '/b', timestampMs: 9000 },
    ];
    expect(closed).toEqual([
      event('perMinute', 0, 60_000, { value: '2' }),
      event('perMinute', 0, 60_000, { value: '3', late: true }),
      event('peak', -165_000, 15_000, { value: 2.5 }),
      event('visit', 1000, 29_000, {
        value: { count: 2, sum: 4, min: 1.5, max: 2.5, mean: 2, variance: 0.25 },
      }),
      event('pages', 1000, 29_000, { elements }),
    ]);
    expect(await shown('key', 'show', 's', 'u1')).toMatchInlineSnapshot(`
      [
        "STATE|MAP KEY|VALUE|FROM|UNTIL|TIMESTAMP|EXPIRES",
        "perMinute|-|3|00:00:00Z|00:01:00Z|-|-",
        "perMinute|-|1|00:01:00Z|00:02:00Z|-|-",
        "peak|-|2.5|1969-12-31 23:59:15Z|00:00:15Z|-|-",
        "peak|-|1.5|00:00:15Z|00:01:15Z|-|-",
        "visit|-|count: 1, sum: 1.5, min: 1.5, max: 1.5, mean: 1.5, variance: 0|00:01:10.250Z|00:01:30.250Z|-|-",
        "pages|-|/c|-|-|00:01:10.250Z|-",
        "ticks|-|4|00:10:00Z|00:10:00.500Z|-|-",
        "lastHour|-|3|00:00:00Z|00:10:00Z|-|-",
        "lastHour|-|4|00:10:00Z|00:20:00Z|-|-",
        "byPage|/a|9|-|-|00:00:00Z|never",
        "byPage|/b|2|-|-|00:00:00Z|never",
        "cart|jam|1|-|-|00:10:00Z|00:40:00Z",
        "cart|tea|1|-|-|00:00:00Z|00:40:00Z",
        "",
        "Closed windows, queued as events:",
        "STATE|VALUE|FROM|UNTIL|TIMESTAMP|LATE",
        "perMinute|2|00:00:00Z|00:01:00Z|-|-",
        "perMinute|3|00:00:00Z|00:01:00Z|-|yes",
        "peak|2.5|1969-12-31 23:57:15Z|00:00:15Z|-|-",
        "visit|count: 2, sum: 4, min: 1.5, max: 2.5, mean: 2, variance: 0.25|00:00:01Z|00:00:29Z|-|-",
        "pages|/a|00:00:01Z|00:00:29Z|00:00:01Z|-",
        "pages|/b|00:00:01Z|00:00:29Z|00:00:09Z|-",
      ]
    `);
  });

  test.each([
    [['perMinute', 'u1', '1'], 'perMinute has windows'],
    [['pages', 'u1', '/d'], 'pages has windows'],
    [['byPage', 'u1', '1', '--map-key', '/a'], 'byPage is a map of counters'],
    [['cart', 'u1', '1', '--map-key', 'tea', '--ttl', '1m'], 'cart expires whole'],
  ])('put refuses %j', async (args, cause) => {
    expect(await commands.run('put', 's', ...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
  });
});

test('a store in mid-window goes through a snapshot, an export and an import, and fires the same', async () => {
  const { client } = fixture;
  const directory = testDirectory();
  const [saved, lines, imported] = ['s.ebb', 's.jsonl', 'imported.ebb'].map((name) => join(directory, name));
  await commands.json('snapshot', 's', saved);
  expect((await shown('inspect', saved)).slice(-9)).toMatchInlineSnapshot(`
    [
      "STATE|KIND|WINDOW|TTL|ENTRIES|SIZE|NEWEST|MEAN AGE|OLDEST|EXPIRED THEN|BY NOW|EVENTS",
      "perMinute|sum|tumbling 1m|-|2|20 B|5s|35s|1m 5s|-|-|2",
      "peak|max|hopping 3m every 1m|-|2|20 B|50s|1m 20s|1m 50s|-|-|1",
      "visit|stats|session gap 20s|-|1|50 B|0ms|0ms|0ms|-|-|1",
      "pages|list|session gap 20s|-|1|4 B|0ms|0ms|0ms|-|-|1",
      "ticks|sum|tumbling 500ms|-|1|10 B|0ms|0ms|0ms|-|-|0",
      "lastHour|sum|rolling 1h every 10m|-|2|20 B|0ms|5m|10m|-|-|0",
      "byPage|counters|-|-|2|24 B|10m|10m|10m|0.0%|0.0%|0",
      "cart|map|-|30m|2|12 B|0ms|5m|10m|0.0%|0.0%|0",
    ]
  `);
  expect(await commands.run('export', saved, '--output', lines)).toMatchObject({ code: 0, stderr: '' });
  expect(await commands.run('import', lines, imported)).toMatchObject({ code: 0, stderr: '' });

  const before = await storeContents(client, 's');
  for (const [store, file] of Object.entries({ restored: saved, imported })) {
    await commands.json('restore', store, file);
    expect(await storeContents(client, store)).toEqual(before);
    expect(await commands.json('verify', store)).toEqual([{ store, problems: [] }]);
    expect(await eventsAtTheEnd(client, store)).toEqual(ALL_EVENTS);
  }
});

test('an import combines the entries of a pane or session, and keeps one deadline for a whole map', async () => {
  const states = parse(readFileSync(CONFIG, 'utf8')).stores.s.states;
  const entry = (state: string, timestampMs: number, value, more = {}) => ({
    state,
    key: 'u1',
    timestampMs,
    value,
    ...more,
  });
  const lines = [
    { type: 'store', manualClock: true, clockMs: 600_000, watermarkMs: 65_000 },
    ...Object.entries(states).map(([name, plain]) => ({ type: 'state', name, ...plain })),
    ...[entry('perMinute', 70_000, 1), entry('perMinute', 5, 2), entry('perMinute', 80_000, 4)],
    ...[entry('pages', 100_000, '/c'), entry('pages', 70_000, '/a'), entry('pages', 85_000, '/b')],
    ...[entry('lastHour', 0, 1), entry('lastHour', 1, 2), entry('byPage', 0, 7, { mapKey: '/a' })],
    ...[entry('cart', 9000, '1', { mapKey: 'jam' }), entry('cart', 1000, '1', { mapKey: 'tea' })],
  ];
  const file = join(testDirectory(), 'seed.ebb');
  const input = lines.map((line) => JSON.stringify(line)).join('\n');
  expect(await ebbstore(['import', '-', file], { input })).toMatchObject({ code: 0, stderr: '' });
  await commands.json('restore', 'seeded', file);

  const found = await commands.jsonLines('key', 'show', 'seeded', 'u1');
  const of = (name: string, field: string) =>
    found.flatMap((line) => (line.state === name ? line[field] : []));
  expect([of('lastHour', 'value'), of('byPage', 'value'), of('cart', 'expiresAtMs')]).toEqual([
    ['3'],
    ['7'],
    [1_809_000, 1_809_000],
  ]);
  expect(await eventsAtTheEnd(fixture.client, 'seeded')).toEqual([
    'pages u1 70000 120000 /a,/b,/c',
    'perMinute u1 0 60000 2',
    'perMinute u1 60000 120000 5',
  ]);
});

test('key erase takes open and closed windows', async () => {
  await fixture.client.restore({ store: 'erased' }, await fixture.client.snapshot('s'));
  await commands.json('key', 'erase', 'erased', 'u1');
  expect(await commands.run('key', 'show', 'erased', 'u1')).toMatchObject({ code: 3 });
  expect(await eventsAtTheEnd(fixture.client, 'erased')).toEqual([]);
});

test.each([
  ['kind: sum, window: tumbling', 'size'],
  ['kind: sum, window: session, size: 1m', 'size'],
  ['kind: sum, window: hopping, size: 1m, slide: 2m', 'slide'],
  ['kind: sum, window: tumbling, size: 1m, ttl: 1h', 'ttl'],
  ['kind: value, window: tumbling, size: 1m', 'goes only with a list'],
  ['kind: map, reducer: sum', 'reducer'],
])('a configuration file with {%s} stops the start', async (fields, cause) => {
  const directory = testDirectory();
  const file = join(directory, 'ebbstore.yaml');
  writeFileSync(file, `stores: { s: { states: { bad: { ${fields} } } } }`);
  const listen = `unix:${join(directory, 'sock')}`;
  const { code, stderr } = await commands.run(
    'serve',
    '--config',
    file,
    '--data',
    directory,
    '--listen',
    listen,
  );
  expect([code, stderr]).toEqual([2, expect.stringMatching(new RegExp(`bad.*${cause}`))]);
});

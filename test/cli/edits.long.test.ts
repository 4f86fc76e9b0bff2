import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { forCommandLine, REWORDINGS } from '../../src/cli/errors/rewording.js';
import { ebbstore } from '../support/command.js';
import { storeContents } from '../support/contents.js';
import { testDirectory } from '../support/storage.js';
import { commandLine, STATES } from './support.js';

test('a refused edit names its cause and no RPC, and changes nothing', async () => {
  const { client, run } = await commandLine([...STATES, { name: 'j', value: {}, codec: 'json' }]);
  const before = await storeContents(client, 's');
  const refusals = [
    ['put s j k Oslo', 1, 'codec json, and the value is not JSON'],
    ['delete s m k --map-key=absent', 3, 'no live entry for the key "k" under the map key "absent"'],
    ['counter set s n k 1.5', 2, 'holds 64-bit integers'],
    ['timers delete s k 5 --time=event', 3, 'no such timer'],
    ['position s typo 5', 1, 'It has none. Give --create'],
    ['watermark none now', 3, '`ebbstore stores` lists the stores'],
  ];
  for (const [command, code, cause] of refusals) {
    const stderr = expect.stringContaining(cause);
    expect(await run(...command.split(' ')), command).toMatchObject({ code, stdout: '', stderr });
  }
  expect(await storeContents(client, 's')).toEqual(before);
});

test('values and map keys in the int64 and timestamp codecs are typed and shown as numbers and times', async () => {
  const { run, json } = await commandLine([
    { name: 'n', value: {}, codec: 'int64' },
    { name: 'm', map: {}, codec: 'int64', mapKeyCodec: 'timestamp' },
  ]);
  await run('put', 's', 'n', 'k', '130');
  const { value } = await json('get', 's', 'n', 'k');
  expect(Buffer.from(value.base64, 'base64').toString('hex')).toBe('8000000000000082');
  expect((await run('get', 's', 'n', 'k')).stdout).toMatch(/^Value: +130\n/);

  const time = '2026-03-01 09:00:00.250Z';
  await run('put', '--map-key', time, 's', 'm', 'k', '--', '-9223372036854775808');
  for (const command of ['get s m k', 'scan s m', 'key show s k'])
    expect((await run(...command.split(' '))).stdout, command).toContain(`${time}  -9223372036854775808`);
  expect(await run('delete', 's', 'm', 'k', '--map-key', `${Date.parse(time)}`)).toMatchObject({ code: 0 });

  for (const [command, cause] of [
    ['put s n k 1.234567', 'not a 64-bit integer'],
    ['put s n k 9223372036854775808', 'not a 64-bit integer'],
    ['put s m k 1 --map-key=2026-03-01T09:00', 'Add its time zone'],
    ['put s m k 1 --map-key=today', 'Write a timestamp'],
  ])
    expect(await run(...command.split(' ')), command).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
});

test('connection options may stand before the command, and one after it wins', async () => {
  const { server } = await commandLine();
  const absent = `unix:${join(testDirectory(), 'none')}`;
  const before = ['--timeout=9s', '--server', server.address, 'timers', 'list', 's'];
  expect(await ebbstore(before, { env: { EBBSTORE_SERVER: absent } })).toMatchObject({
    stdout: 'No timers.\n',
  });
  expect(await ebbstore(['--server', absent, 'health', '--server', server.address])).toMatchObject({
    code: 0,
  });
  expect(await ebbstore(['--server', absent, 'inspect', 'file'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Leave out --server'),
  });
});

test('import refuses a value that is not JSON, if the codec is json', async () => {
  const lines = [
    { type: 'state', name: 'j', kind: 'value', codec: 'json' },
    ...['"Oslo"', 'Oslo'].map((value) => ({ type: 'entry', state: 'j', key: value, value })),
  ];
  const cwd = testDirectory();
  const input = lines.map((line) => JSON.stringify(line)).join('\n');
  expect(await ebbstore(['import', '-', 'out.ebb'], { input, cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Line 3: .*the value is not JSON/),
  });
  expect(readdirSync(cwd)).toEqual([]);
});

test("each reworded phrase is still the server's, and a user's own text is not reworded", () => {
  const source = readdirSync('src', { recursive: true })
    .filter((path) => path.endsWith('.ts') && !/^(cli|gen)\//.test(path))
    .map((path) => readFileSync(join('src', path), 'utf8').replaceAll('\\`', '`'))
    .join('');
  expect([...REWORDINGS.keys()].filter((phrase) => !source.includes(phrase))).toEqual([]);
  expect(forCommandLine('key_prefix of "key_prefix"')).toBe('--prefix of "key_prefix"');
});

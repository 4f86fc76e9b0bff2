import { expect, test } from 'vitest';
import { bytes } from '../support/contents.js';
import { commandLine } from './support.js';

test('relabel changes only the names that it is given, and describe shows both', async () => {
  const { client, run, json } = await commandLine([{ name: 'm', map: {}, codec: 'a', mapKeyCodec: 'b' }]);
  await client.execute('s', { state: 'm', key: bytes('k'), put: { mapKey: bytes('x'), value: bytes('1') } });
  expect(await run('relabel', 's', 'm')).toMatchObject({ code: 2 });
  expect(await run('relabel', 's', 'absent', '--codec', 'c')).toMatchObject({ code: 3 });

  await json('relabel', 's', 'm', '--map-key-codec', 'string');
  expect((await run('describe', 's')).stdout).toContain('codec: a, mapKeyCodec: string');
  await json('relabel', 's', 'm', '--codec', '');
  const [state] = (await json('describe', 's')).states;
  expect([state.codec, state.mapKeyCodec, state.entries]).toEqual([undefined, 'string', 1]);
});

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testDirectory } from '../../../test/support/storage.js';
import { readConfig } from './config-file.js';

test.each(['\n', '\r\n', '\r'])('a comment ends at %j', async (lineEnd) => {
  const file = join(testDirectory(), 'ebbstore.yaml');
  writeFileSync(file, ['# Settings', 'tokens: secrets', 'data: here'].join(lineEnd));
  expect((await readConfig(file)).settings).toEqual({ tokens: 'secrets', data: 'here' });
});

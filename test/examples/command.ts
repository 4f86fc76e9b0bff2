import { fileURLToPath } from 'node:url';
import { run } from '../../clients/typescript/test/manual.js';
import { cleanEnvironment } from '../support/server.js';

/** What `npm run example` runs once it has built. It never rejects. */
export function runExample(...args: string[]): Promise<{ stdout: string; stderr: string; code?: number }> {
  const main = fileURLToPath(new URL('../../examples/runner/main.ts', import.meta.url));
  return run(process.execPath, ['--import', 'tsx', main, ...args], {
    env: cleanEnvironment(),
    maxBuffer: 1 << 26,
  }).catch((error) => error);
}

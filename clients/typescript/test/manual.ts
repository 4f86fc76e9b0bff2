import { execFile } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { cleanEnvironment } from '../../../test/support/server.js';

export const run = promisify(execFile);

/** Lets programs in `directory` import the client. */
export function linkModules(directory: string): void {
  symlinkSync(
    fileURLToPath(new URL('../../../node_modules', import.meta.url)),
    join(directory, 'node_modules'),
  );
}

/** Runs TypeScript as a program in `directory`, and gives what it prints. */
export async function runProgram(code: string, directory: string, address: string): Promise<string> {
  const file = join(directory, 'program.mts');
  writeFileSync(file, code);
  const env = { ...cleanEnvironment(), EBBSTORE_ADDRESS: address };
  return (
    await run(process.execPath, ['--import', import.meta.resolve('tsx'), file], { env, cwd: directory })
  ).stdout;
}

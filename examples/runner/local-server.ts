import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const EBBSTORE = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** Runs `work` against a server of its own, whose data is thrown away afterwards. */
export async function withLocalServer(work: (address: string) => Promise<void>): Promise<void> {
  const directory = mkdtempSync(join(tmpdir(), 'ebb-'));
  const address = `unix:${join(directory, 'sock')}`;
  const server = spawn(
    process.execPath,
    [EBBSTORE, 'serve', '--data', join(directory, 'data'), '--listen', address],
    {
      env: {},
      stdio: ['ignore', 'ignore', 'inherit'],
    },
  );
  const exited = once(server, 'exit');
  // On exit, so that it also happens when the output is closed early.
  process.once('exit', () => {
    server.kill('SIGKILL');
    rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
  });
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));
  try {
    await work(address);
  } finally {
    server.kill();
    await exited;
  }
}

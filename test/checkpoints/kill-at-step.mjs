// Loaded into a server before it starts. Once the test has written a number into the file that KILL_STEP_FILE
// names, the server kills itself at that step of its repository calls.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { FileRepository } from '../../dist/checkpoint/repository/file-repository.js';

const file = process.env.KILL_STEP_FILE;

function step() {
  if (!existsSync(file)) return;
  const left = Number(readFileSync(file, 'utf8'));
  writeFileSync(file, String(left - 1));
  if (left === 0) process.kill(process.pid, 'SIGKILL');
}

for (const call of ['read', 'swap', 'upload', 'download', 'listing', 'remove']) {
  const real = FileRepository.prototype[call];
  FileRepository.prototype[call] = async function (...args) {
    step();
    const result = await real.apply(this, args);
    step();
    return result;
  };
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { freePorts } from '../support/s3.js';
import { temporaryDirectory } from '../support/server.js';

async function answers(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  const [{ status }] = await Promise.allSettled([once(socket, 'connect')]);
  socket.destroy();
  return status === 'fulfilled';
}

/** One broker for all test files. */
export default async function startBroker({ provide }) {
  const directory = temporaryDirectory();
  const ports = await freePorts(2);
  const broker = spawn(fileURLToPath(new URL('broker', import.meta.url)), [...ports.map(String), directory]);
  let output = '';
  for (const stream of [broker.stdout, broker.stderr]) {
    stream.on('data', (chunk) => {
      output = (output + chunk).slice(-4000);
    });
  }
  const exited = once(broker, 'exit');
  process.once('exit', () => broker.kill('SIGKILL'));
  while (!(await answers(ports[0]))) {
    if (broker.exitCode !== null) throw new Error(`The broker exited: ${output}`);
    await sleep(100);
  }
  provide('broker', `127.0.0.1:${ports[0]}`);
  return async () => {
    broker.kill('SIGKILL');
    await exited;
    rmSync(directory, { recursive: true, force: true });
  };
}

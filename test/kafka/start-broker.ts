import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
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

export class Broker {
  private readonly directory = temporaryDirectory();
  private ports: number[] | undefined;
  /** As a crash does. `start` brings it back, with its data and on its ports. */
  kill = async (): Promise<unknown> => undefined;

  get address(): string {
    return `127.0.0.1:${this.ports[0]}`;
  }

  /** The file that holds the records of a small topic's first partition. */
  firstSegmentOf(topic: string): string {
    return join(this.directory, 'logs', `${topic}-0`, `${'0'.repeat(20)}.log`);
  }

  async start(): Promise<void> {
    this.ports ??= await freePorts(2);
    const script = fileURLToPath(new URL('broker', import.meta.url));
    const child = spawn(script, [...this.ports.map(String), this.directory]);
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        output = (output + chunk).slice(-4000);
      });
    }
    const exited = once(child, 'exit');
    this.kill = () => Promise.all([child.kill('SIGKILL'), exited]);
    process.once('exit', this.kill);
    while (!(await answers(this.ports[0]))) {
      if (child.exitCode !== null) throw new Error(`The broker exited: ${output}`);
      await sleep(100);
    }
  }

  async dispose(): Promise<void> {
    await this.kill();
    rmSync(this.directory, { recursive: true, force: true });
  }
}

/** One broker for all test files. */
export default async function startBroker({ provide }) {
  const broker = new Broker();
  await broker.start();
  provide('broker', broker.address);
  return () => broker.dispose();
}

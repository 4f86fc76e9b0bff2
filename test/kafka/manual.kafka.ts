import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { firstExample } from '../../clients/typescript/test/manual.js';
import { cleanEnvironment, TestServer } from '../support/server.js';
import { eventually, library, produce, readTopic } from './cluster.js';
import { Broker } from './start-broker.js';

function runExample(server: TestServer, broker: Broker) {
  const packages = join(server.directory, 'node_modules/@ebbstore');
  mkdirSync(packages, { recursive: true });
  for (const [name, folder] of Object.entries({ client: 'typescript', kafka: 'typescript-kafka' })) {
    symlinkSync(fileURLToPath(new URL(`../../clients/${folder}`, import.meta.url)), join(packages, name));
  }
  const file = join(server.directory, 'program.mts');
  writeFileSync(file, firstExample(new URL('../../docs/guides/kafka.md', import.meta.url)));
  const env = { ...cleanEnvironment(), EBBSTORE_ADDRESS: server.address, KAFKA_BROKERS: broker.address };
  const child = spawn(process.execPath, ['--import', 'tsx', file], { env });
  onTestFinished(() => void child.kill('SIGKILL'));
  const example = { child, errors: '', ended: once(child, 'close') };
  child.stderr.on('data', (chunk) => {
    example.errors += chunk;
  });
  return example;
}

test("the manual's example counts on through crashes of the broker and the sidecar, and stops on SIGTERM", async () => {
  const broker = new Broker();
  onTestFinished(() => broker.dispose());
  const [server] = await Promise.all([TestServer.start(), broker.start()]);
  onTestFinished(() => server.dispose());
  const kafka = { 'bootstrap.servers': broker.address, log_level: 0 };
  const admin = library.AdminClient.create(kafka);
  for (const topic of ['clicks', 'click-counts']) {
    await promisify(admin.createTopic).call(
      admin,
      { topic, num_partitions: 1, replication_factor: 1 },
      100_000,
    );
  }
  admin.disconnect();

  const example = runExample(server, broker);
  const clickAndSee = async (expected: string[]) => {
    await eventually(() => produce('clicks', [['ada', '']], kafka));
    await eventually(async () => {
      const counts = (await readTopic('click-counts', 1, kafka)).map(({ key, value }) => `${key} ${value}`);
      expect(counts, example.errors).toEqual(expected);
    });
  };
  await clickAndSee(['ada 1']);
  await broker.kill();
  await eventually(() => expect(example.errors).toMatch(/^ebbstore: Could not /m));
  await Promise.all([broker.start(), server.restart('SIGKILL')]);
  await clickAndSee(['ada 1', 'ada 2']);
  example.child.kill('SIGTERM');
  expect(await example.ended, example.errors).toEqual([0, null]);
});

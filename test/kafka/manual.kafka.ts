// Runs the programs of docs/guides/kafka.md.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { expect, inject, onTestFinished, test } from 'vitest';
import { type Program, usePrograms } from '../manual/programs.js';
import { snippet } from '../manual/snippets.js';
import { cleanEnvironment, TestServer } from '../support/server.js';
import { createTopic, eventually, library, produce, readTopic } from './cluster.js';
import { LANGUAGES } from './program.js';
import { Broker } from './start-broker.js';

const PAGE = 'docs/guides/kafka.md';
/** A JVM ends with this code after SIGTERM, even when its shutdown hooks succeed. */
const JVM_TERMINATED = 143;

const programs = usePrograms({ kafka: true });
const examples = {
  typescript: programs.add('ts', snippet(PAGE, 'TypeScript', 'ts')),
  python: programs.add('python', snippet(PAGE, 'Python', 'python')),
  go: programs.add('go', snippet(PAGE, 'Go', 'go')),
  java: programs.add('java', snippet(PAGE, 'Java', 'java')),
};

async function runExample(program: Program, server: TestServer, brokers: string) {
  const [command, ...args] = await program.build();
  const env = { ...cleanEnvironment(), EBBSTORE_ADDRESS: server.address, KAFKA_BROKERS: brokers };
  const child = spawn(command, args, { env });
  onTestFinished(() => void child.kill('SIGKILL'));
  const example = { child, errors: '', ended: once(child, 'close') };
  child.stderr.on('data', (chunk) => {
    example.errors += chunk;
  });
  return example;
}

test("each language's program takes over the count, rejects a click with no user, and stops on SIGTERM", async () => {
  await Promise.all([createTopic('clicks', 1), createTopic('click-counts', 1)]);
  const server = await programs.server('ts');
  const expected = [];
  for (const language of LANGUAGES) {
    const example = await runExample(examples[language], server, inject('broker'));
    await produce('clicks', [
      [null, ''],
      ['ada', ''],
    ]);
    expected.push(`ada ${expected.length + 1}`);
    await eventually(async () => {
      const counts = (await readTopic('click-counts', 1)).map(({ key, value }) => `${key} ${value}`);
      expect(counts, example.errors).toEqual(expected);
    });
    example.child.kill('SIGTERM');
    expect(await example.ended, example.errors).toEqual([language === 'java' ? JVM_TERMINATED : 0, null]);
    expect(example.errors).toMatch(/Offset \d+: .*click needs a user/);
  }
});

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

  const example = await runExample(examples.typescript, server, broker.address);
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

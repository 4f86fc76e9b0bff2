import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { ebbstore, ebbstoreJson } from '../support/command.js';
import { put } from '../support/contents.js';
import { RawClient } from '../support/raw-client.js';
import { BUCKET, startS3 } from '../support/s3.js';
import { cleanEnvironment, EBBSTORE } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import { commandOf, imageEnvironment, instruction } from './dockerfile.js';
import { ROOT, run, startServer, under } from './support.js';

const MANIFEST = join(ROOT, 'deploy/kubernetes/statefulset.yaml');
const COMPOSE = join(ROOT, 'deploy/compose.yaml');
const DRAIN_AND_CHECKPOINT_SECONDS = 70;
const SAMPLES = [
  ...['typescript', 'python', 'go', 'java'].map((language) => `clients/${language}/README.md`),
  'docs/guides/workers.md',
  'docs/guides/kafka.md',
];

const documentsOf = (path: string) => parseAllDocuments(readFileSync(path, 'utf8')).map((it) => it.toJS());
const variablesOf = ({ env }) => Object.fromEntries(env.map(({ name, value }) => [name, value]));

function variablesIn(sample: string): string[] {
  const names = readFileSync(join(ROOT, sample), 'utf8').match(/(?<=env\.|\(")EBBSTORE_\w+/g);
  expect(names, sample).not.toBeNull();
  return names;
}

/** Runs the server as the file would, and uses it as the worker would. */
async function expectToServe({ args, env, mounts, probes, workerEnv }) {
  const root = testDirectory();
  // A new volume is not empty.
  for (const path of mounts) mkdirSync(join(root, path, 'lost+found'), { recursive: true });
  const options = { env: { ...cleanEnvironment(), ...imageEnvironment(root), ...env }, cwd: root };
  const rooted = args.map((arg) => under(root, arg));
  const serve = [process.execPath, EBBSTORE, ...rooted];
  expect(env.EBBSTORE_REQUIRE_REPOSITORY).toBe('false');
  const strict = { ...options, env: { ...options.env, EBBSTORE_REQUIRE_REPOSITORY: 'true' } };
  await expect(startServer(serve, strict)).rejects.toThrow('exited with 1');
  const server = await startServer(serve, options);
  for (const [command, ...rest] of probes) {
    expect(command).toBe('ebbstore');
    expect(await ebbstore(rest, options)).toMatchObject({ code: 0 });
  }
  // What the samples read, and what the command reads.
  for (const name of [...SAMPLES.flatMap(variablesIn), 'EBBSTORE_SERVER'])
    expect(server.addresses, name).toContain(under(root, workerEnv[name] ?? ''));
  const address = under(root, workerEnv.EBBSTORE_ADDRESS);
  expect(statSync(address.replace('unix:', '')).mode & 0o067).toBe(0o060);
  const worker = new RawClient(address);
  await worker.call('Open', { store: 's', states: [{ name: 'v', value: {} }] });
  await worker.execute('s', put('v', 'k', 'last'));
  worker.close();
  expect(await server.stop()).toBe(0);

  const repository = rooted.find((arg) => arg.startsWith('--checkpoints='));
  const last = await ebbstoreJson(['inspect', '--checkpoint=s', repository], options);
  expect(last.states).toMatchObject([{ name: 'v', entries: 1 }]);

  await startServer([...serve, `--data=${testDirectory()}`], strict);
}

test.each(['1.29', '1.34'])('the manifests fit the schemas of Kubernetes %s', async (version) => {
  const validate = (path: string) => run('kubernetes-validate', ['--strict', '-k', version, path]);
  expect(await validate(MANIFEST)).toMatch(
    /passed for resource service.*\n.*passed for resource statefulset/,
  );
  const misspelled = join(testDirectory(), 'misspelled.yaml');
  writeFileSync(misspelled, readFileSync(MANIFEST, 'utf8').replace('startupProbe', 'startProbe'));
  await expect(validate(misspelled)).rejects.toMatchObject({ stdout: expect.stringContaining('startProbe') });
});

test("the StatefulSet's sidecar starts, passes its probes, and checkpoints to S3 as it stops", async () => {
  const pod = documentsOf(MANIFEST)[1].spec.template.spec;
  const [[sidecar], [worker]] = [pod.initContainers, pod.containers];
  expect(sidecar.restartPolicy).toBe('Always');
  expect(pod.terminationGracePeriodSeconds).toBeGreaterThan(DRAIN_AND_CHECKPOINT_SECONDS);
  expect(sidecar.volumeMounts).toEqual(expect.arrayContaining(worker.volumeMounts));
  const s3 = await startS3();
  onTestFinished(s3.stop);
  await expectToServe({
    args: sidecar.args.map((arg) => arg.replace('my-bucket', BUCKET)),
    env: { ...variablesOf(sidecar), ...s3.env },
    mounts: sidecar.volumeMounts.map(({ mountPath }) => mountPath),
    probes: [sidecar.startupProbe.exec.command, sidecar.livenessProbe.exec.command],
    workerEnv: variablesOf(worker),
  });
});

test('Compose accepts its file, whose server starts, is healthy, and checkpoints as it stops', async () => {
  // `config` needs no engine, so it is pointed at none.
  const env = { ...cleanEnvironment(), DOCKER_HOST: `unix://${testDirectory()}/none` };
  const isStandalone = !spawnSync('docker-compose', ['version'], { env }).error;
  const [command, ...prefix] = isStandalone ? ['docker-compose'] : ['docker', 'compose'];
  const config = [...prefix, '--file', COMPOSE, '--profile', 'worker', 'config', '--format', 'json'];
  const { ebbstore: server, worker } = JSON.parse(await run(command, config, { env })).services;

  const grace = documentsOf(COMPOSE)[0].services.ebbstore.stop_grace_period;
  expect(Number(/^(\d+)s$/.exec(grace)[1])).toBeGreaterThan(DRAIN_AND_CHECKPOINT_SECONDS);
  expect(worker.group_add).toEqual([instruction('USER').text.split(':')[1]]);
  const mounts = server.volumes.map(({ target }) => target);
  // A volume belongs to root unless the image has its folder.
  expect(instruction('RUN').words).toEqual(expect.arrayContaining(mounts));
  await expectToServe({
    args: server.command,
    env: server.environment,
    mounts,
    probes: [commandOf('HEALTHCHECK')],
    workerEnv: worker.environment,
  });
});

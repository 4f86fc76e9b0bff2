import { spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { temporaryDirectory } from './server.js';

export const BUCKET = 'checkpoints';
const credentials = { accessKeyId: 'test', secretAccessKey: 'test-secret' };

const MINIO_ENVIRONMENT = {
  MINIO_ROOT_USER: credentials.accessKeyId,
  MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
  MINIO_BROWSER: 'off',
  MINIO_UPDATE: 'off',
};

const ARGUMENTS = {
  weed: seaweedArguments,
  gofakes3: (_: string, [port]: number[]) => ['-backend', 'memory', '-quiet', '-host', `127.0.0.1:${port}`],
  minio: (_: string, [port]: number[]) => [
    'server',
    '--quiet',
    '--certs-dir',
    'certs',
    '--address',
    `127.0.0.1:${port}`,
    'data',
  ],
};

/** All that the SDK needs, so that it looks nowhere else. */
export function s3Environment(endpoint: string): Record<string, string> {
  return {
    AWS_ENDPOINT_URL_S3: endpoint,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  };
}

export async function freePorts(count: number): Promise<number[]> {
  const listeners = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(listeners.map((listener) => once(listener, 'listening')));
  const ports = listeners.map((listener) => listener.address().port);
  await Promise.all(listeners.map((listener) => once(listener.close(), 'close')));
  return ports;
}

export const isInstalled = (program: string): boolean => !spawnSync(program, ['--help']).error;

/** By default SeaweedFS if it is on PATH, and otherwise gofakes3. It is on loopback, and has one empty bucket. */
export async function startS3(program: keyof typeof ARGUMENTS = isInstalled('weed') ? 'weed' : 'gofakes3') {
  const directory = temporaryDirectory();
  const ports = await freePorts(8);
  const endpoint = `http://127.0.0.1:${ports[0]}`;
  const child = spawn(program, ARGUMENTS[program](directory, ports), {
    stdio: 'ignore',
    cwd: directory,
    env: { ...process.env, ...MINIO_ENVIRONMENT },
  });
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  const client = new S3Client({
    endpoint,
    region: 'us-east-1',
    credentials,
    forcePathStyle: true,
    maxAttempts: 1,
  });
  const stop = async (): Promise<void> => {
    client.destroy();
    child.kill('SIGKILL');
    await exited;
    rmSync(directory, { recursive: true, force: true });
  };
  try {
    await eventually(() => client.send(new CreateBucketCommand({ Bucket: BUCKET })));
    // SeaweedFS may answer one write at once, and then none until it has made volumes, some 15 s after its start.
    const write = () =>
      new PutObjectCommand({ Bucket: BUCKET, Key: randomUUID(), Body: 'x', IfNoneMatch: '*' });
    await eventually(async () => {
      for (let count = 0; count < 4; count++)
        await client.send(write(), { abortSignal: AbortSignal.timeout(2000) });
    });
  } catch (error) {
    await stop();
    throw error;
  }
  return { endpoint, client, stop, env: s3Environment(endpoint) };
}

async function eventually(call: () => Promise<unknown>): Promise<unknown> {
  for (let attempt = 0; attempt < 360; attempt++, await delay(250)) {
    const [outcome] = await Promise.allSettled([call()]);
    if (outcome.status === 'fulfilled') return outcome.value;
  }
  return call();
}

function seaweedArguments(directory: string, ports: number[]): string[] {
  const identities = [
    {
      name: 'test',
      credentials: [{ accessKey: credentials.accessKeyId, secretKey: credentials.secretAccessKey }],
      actions: ['Admin', 'Read', 'Write', 'List'],
    },
  ];
  writeFileSync(join(directory, 's3.json'), JSON.stringify({ identities }));
  return [
    ...['server', '-s3', '-ip=127.0.0.1', '-ip.bind=127.0.0.1', `-dir=${directory}`, '-s3.config=s3.json'],
    ...['-s3.port.iceberg=0', '-master.telemetry=false', '-master.volumeSizeLimitMB=256', '-volume.max=32'],
    ...['-volume.minFreeSpace=64MiB', '-s3.localSocket=s3.sock', '-filer.localSocket=filer.sock'],
    ...['s3', 'master', 'volume', 'filer'].flatMap((part, index) => [
      `-${part}.port=${ports[2 * index]}`,
      `-${part}.port.grpc=${ports[2 * index + 1]}`,
    ]),
  ];
}

import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { z } from 'zod';
import type { Measured } from '../harness/load.js';
import { compare, type Settings, type Side } from '../harness/report.js';
import { type Server, startEtcd, startIdleServer } from '../harness/servers.js';
import { filledStore, withEbbstore } from '../harness/subjects.js';

const inProject = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** The do-nothing server has no reflection, so all sides are given files. */
const OUR_PROTO = [
  '--proto',
  inProject('proto/ebbstore/v1/state_service.proto'),
  '--import-paths',
  inProject('proto'),
];
const ETCD_PROTO = ['--proto', inProject('bench/ghz/etcd.proto')];

const reportSchema = z.object({
  count: z.number(),
  rps: z.number(),
  slowest: z.number(),
  statusCodeDistribution: z.record(z.string(), z.number()),
  latencyDistribution: z.array(z.object({ percentage: z.number(), latency: z.number() })),
});

export async function runGhz(
  config: string,
  socket: string,
  seconds: number,
  proto = OUR_PROTO,
): Promise<Measured> {
  const options = [
    '--config',
    inProject(`bench/ghz/${config}.json`),
    '--duration',
    `${seconds}s`,
    '--format',
    'json',
  ];
  const { stdout } = await promisify(execFile)('ghz', [...options, ...proto, `unix://${socket}`], {
    maxBuffer: 1 << 28,
  });
  const report = reportSchema.parse(JSON.parse(stdout));
  if (report.statusCodeDistribution.OK !== report.count) {
    throw new Error(`Calls of ${config} failed: ${JSON.stringify(report.statusCodeDistribution)}`);
  }
  const at = (wanted: number): number =>
    (report.latencyDistribution.find(({ percentage }) => percentage === wanted)?.latency ?? 0) / 1e6;
  return { perSecond: report.rps, latencyMs: { p50: at(50), p99: at(99), max: report.slowest / 1e6 } };
}

/** Unary calls under the real ghz. */
export async function ghz({ seconds, rounds }: Settings): Promise<void> {
  const [idle, etcd] = [await startIdleServer(), await startEtcd()];
  await withEbbstore(async (client, server) => {
    await filledStore(client, 'load', 1);
    const side = (name: string, on: Server, config: string): Side => ({
      name,
      server: on,
      run: () =>
        on === etcd
          ? runGhz(config, `${on.directory}/client:0`, seconds, ETCD_PROTO)
          : runGhz(config, on.socket, seconds),
    });
    const puts = [
      side('Do-nothing server', idle, 'put-value'),
      side('ebbstore', server, 'put-value'),
      side('etcd, Put', etcd, 'etcd-put'),
    ];
    await compare('PutValue under ghz, 64 callers', puts, rounds);
    // Apart, since ghz runs a template for each of these calls, on the cores that the server uses too.
    const randomPuts = [
      side('Do-nothing server', idle, 'put-value-random'),
      side('ebbstore', server, 'put-value-random'),
    ];
    await compare('PutValue under ghz, 64 callers, random keys', randomPuts, rounds);
    const gets = [
      side('Do-nothing server', idle, 'get-value'),
      side('ebbstore', server, 'get-value'),
      side('etcd, Range', etcd, 'etcd-range'),
    ];
    await compare('GetValue under ghz, 64 callers', gets, rounds);
  });
  for (const server of [idle, etcd]) server.discard();
}

// Makes what the compiler does not: the contract's types, descriptors for reflection, and the status page's assets.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { protoPath as healthProto } from 'grpc-health-check';

const ASSETS = 'monitoring/status-page/assets';
const ERROR_PROTO = 'server/codec/google-rpc.proto';

function run(command: string, ...args: string[]): void {
  execFileSync(command, args, { stdio: 'inherit' });
}

function buildDescriptors(source: string, output: string): void {
  run('buf', 'build', source, '--as-file-descriptor-set', '--output', output);
}

for (const output of ['src/gen', 'dist']) rmSync(output, { recursive: true, force: true });
mkdirSync('dist/gen', { recursive: true });

run(
  'proto-loader-gen-types',
  ...['--defaults', '--grpcLib=@grpc/grpc-js', '--importFileExtension=.js', '--includeDirs=proto'],
  '--outDir=src/gen',
  ...readdirSync('proto/ebbstore/v1').map((file) => `ebbstore/v1/${file}`),
);
buildDescriptors('proto', 'dist/gen/ebbstore.binpb');
buildDescriptors(resolve(dirname(healthProto), '../..'), 'dist/gen/health.binpb');
buildDescriptors(dirname(`src/${ERROR_PROTO}`), 'dist/gen/errors.binpb');
for (const path of [ASSETS, ERROR_PROTO]) cpSync(`src/${path}`, `dist/${path}`, { recursive: true });

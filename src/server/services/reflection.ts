import { readFileSync } from 'node:fs';
import type { Server } from '@grpc/grpc-js';
import type { PackageDefinition } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { WireReader } from '../codec/wire-reader.js';

/** No RPC names google.rpc.ErrorInfo, but grpcurl needs it to show an error's reason. */
const DESCRIPTOR_SETS = ['ebbstore.binpb', 'health.binpb', 'errors.binpb'];

/** Serves the descriptors that buf built. Those that proto-loader derives are broken for other tools. */
export function addReflection(server: Server): void {
  const fileDescriptorProtos = DESCRIPTOR_SETS.flatMap((name) =>
    filesIn(readFileSync(new URL(`../../../dist/gen/${name}`, import.meta.url))),
  );
  const definition = { all: { format: 'Protocol Buffer 3 DescriptorProto', type: {}, fileDescriptorProtos } };
  new ReflectionService(definition as unknown as PackageDefinition).addToServer(server);
}

/** Splits a FileDescriptorSet into its encoded files, which are its only field. */
function filesIn(set: Buffer): Buffer[] {
  const files: Buffer[] = [];
  for (const reader = WireReader.of(set); reader.hasMore; files.push(reader.bytes())) reader.number();
  return files;
}

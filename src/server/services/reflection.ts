import { readFileSync } from 'node:fs';
import type { Server } from '@grpc/grpc-js';
import type { PackageDefinition } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import descriptor from 'protobufjs/ext/descriptor/index.js';
import { WireReader } from '../codec/wire-reader.js';

const DESCRIPTOR_SETS = ['ebbstore.binpb', 'health.binpb'];

const text = (name: string, number: number): object => ({
  name,
  number,
  label: 'LABEL_OPTIONAL',
  type: 'TYPE_STRING',
});

/** No RPC names google.rpc.ErrorInfo, but grpcurl needs it to show an error's reason. */
const ERROR_INFO_FILE = {
  name: 'google/rpc/error_details.proto',
  package: 'google.rpc',
  syntax: 'proto3',
  messageType: [
    {
      name: 'ErrorInfo',
      field: [
        text('reason', 1),
        text('domain', 2),
        {
          name: 'metadata',
          number: 3,
          label: 'LABEL_REPEATED',
          type: 'TYPE_MESSAGE',
          typeName: '.google.rpc.ErrorInfo.MetadataEntry',
        },
      ],
      nestedType: [
        { name: 'MetadataEntry', field: [text('key', 1), text('value', 2)], options: { mapEntry: true } },
      ],
    },
  ],
};

/** Serves the descriptors that buf built. Those that proto-loader derives are broken for other tools. */
export function addReflection(server: Server): void {
  const fileDescriptorProtos = DESCRIPTOR_SETS.flatMap((name) =>
    filesIn(readFileSync(new URL(`../../../dist/gen/${name}`, import.meta.url))),
  );
  const { FileDescriptorProto } = descriptor;
  fileDescriptorProtos.push(
    Buffer.from(FileDescriptorProto.encode(FileDescriptorProto.fromObject(ERROR_INFO_FILE)).finish()),
  );
  const definition = { all: { format: 'Protocol Buffer 3 DescriptorProto', type: {}, fileDescriptorProtos } };
  new ReflectionService(definition as unknown as PackageDefinition).addToServer(server);
}

/** A FileDescriptorSet has no other field than its files. */
function filesIn(set: Buffer): Buffer[] {
  const files: Buffer[] = [];
  for (const reader = new WireReader(set); reader.hasMore; files.push(reader.bytes())) reader.number();
  return files;
}

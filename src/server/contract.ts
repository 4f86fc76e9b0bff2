// Loads the contract from `proto/`.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fromJSON, type ServiceDefinition } from '@grpc/proto-loader';
import protobuf from 'protobufjs';

const PROTO_DIRECTORY = fileURLToPath(new URL('../../proto', import.meta.url));
const PACKAGE_PATH = 'ebbstore/v1';

export type ServiceName = 'StateService' | 'AdminService' | 'SnapshotService';

const root = new protobuf.Root();
root.resolvePath = (_importer, imported) => join(PROTO_DIRECTORY, imported);
root.loadSync(readdirSync(join(PROTO_DIRECTORY, PACKAGE_PATH)).map((file) => `${PACKAGE_PATH}/${file}`));

/** `scripts/generate.ts` makes the types in `gen/` with the same options. */
export const packageDefinition = fromJSON(root.toJSON(), { defaults: true });

export function serviceDefinition(name: ServiceName): ServiceDefinition {
  return packageDefinition[`ebbstore.v1.${name}`] as ServiceDefinition;
}

/** Encodes without the copy that proto-loader makes first. It takes no bigints and no enum names. */
export function directEncoder<Message extends object>(name: string): (message: Message) => Buffer {
  const type = root.lookupType(`ebbstore.v1.${name}`);
  return (message) => type.encode(message).finish() as Buffer;
}

export function decoder<Message>(name: string): (bytes: Uint8Array) => Message {
  const type = root.lookupType(`ebbstore.v1.${name}`);
  return (bytes) => type.toObject(type.decode(bytes), { defaults: true }) as Message;
}

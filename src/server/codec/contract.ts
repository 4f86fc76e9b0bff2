// The codec converts between protobuf bytes and the core's types. This file loads the contract from `proto/`.
// Hand-written code decodes operations (`decode-operations.ts`, over `wire-reader.ts`) and encodes their results
// (`encode-results.ts`). Other requests pass `check-message.ts` and then protobufjs, and the `*messages.ts` files
// convert them and their responses. `status.ts` turns errors into gRPC statuses.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fromJSON, type ServiceDefinition } from '@grpc/proto-loader';
import protobuf from 'protobufjs';
import { checkMessage, wireTypeOf } from './check-message.js';
import { checkDecoded, type Decoded, orItsError } from './decoded.js';

const PROTO_DIRECTORY = fileURLToPath(new URL('../../../proto', import.meta.url));
const PACKAGE_PATH = 'ebbstore/v1';

export type ServiceName = 'StateService' | 'JobService' | 'AdminService' | 'SnapshotService' | 'EditService';

const root = new protobuf.Root();
root.resolvePath = (_importer, imported) => join(PROTO_DIRECTORY, imported);
root.loadSync(readdirSync(join(PROTO_DIRECTORY, PACKAGE_PATH)).map((file) => `${PACKAGE_PATH}/${file}`));

/** `scripts/generate.ts` makes the types in `gen/` with the same options. */
export const packageDefinition = fromJSON(root.toJSON(), { defaults: true });

/** Returns a service's methods. Their request decoders return an `EbbError` for a bad request, and do not throw. */
export function serviceDefinition(name: ServiceName): ServiceDefinition {
  const service = root.lookupService(`ebbstore.v1.${name}`);
  const methods = Object.entries(packageDefinition[`ebbstore.v1.${name}`] as ServiceDefinition);
  return Object.fromEntries(
    methods.map(([rpc, method]) => {
      const type = service.lookupType((service.methods[rpc] as protobuf.Method).requestType);
      return [rpc, { ...method, requestDeserialize: checking(type, method.requestDeserialize) }];
    }),
  );
}

/** Returns a message's wire tags by field name, for code that reads or writes the wire format itself. */
export function tagsOf<Message>(name: string): Readonly<Record<keyof Message, number>> {
  const tags = root
    .lookupType(`ebbstore.v1.${name}`)
    .fieldsArray.map((field) => [field.name, (field.id << 3) | wireTypeOf(field)]);
  return Object.fromEntries(tags);
}

/** Returns an encoder that skips the copy that proto-loader makes first. It accepts no bigints and no enum names. */
export function directEncoder<Message extends object>(name: string): (message: Message) => Buffer {
  const type = root.lookupType(`ebbstore.v1.${name}`);
  return (message) => type.encode(message).finish() as Buffer;
}

export function decoder<Message>(name: string): (bytes: Buffer) => Message {
  const type = root.lookupType(`ebbstore.v1.${name}`);
  const decode = checking(type, (bytes) => type.toObject(type.decode(bytes), { defaults: true }) as Message);
  return (bytes) => checkDecoded(decode(bytes));
}

function checking<Message>(
  type: protobuf.Type,
  decode: (bytes: Buffer) => Message,
): (bytes: Buffer) => Decoded<Message> {
  return orItsError(type.name, (bytes) => {
    checkMessage(type, bytes);
    return decode(bytes);
  });
}

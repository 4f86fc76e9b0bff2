// A client with nothing between the test and the contract. Messages are proto-loader's plain objects,
// with enums by name, 64-bit numbers as strings, and fields that were not sent left out.
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import * as grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import protobuf from 'protobufjs';

const protoDirectory = fileURLToPath(new URL('../../proto', import.meta.url));
const definition = loadSync(
  readdirSync(`${protoDirectory}/ebbstore/v1`).map((file) => `ebbstore/v1/${file}`),
  { includeDirs: [protoDirectory], longs: String, enums: String, arrays: true },
);

/** Every RPC by its own name, such as `Open`. */
export const METHODS = Object.assign(
  {},
  ...['StateService', 'JobService', 'AdminService', 'SnapshotService', 'EditService'].map(
    (name) => definition[`ebbstore.v1.${name}`],
  ),
);

const Status = protobuf
  .parse(`syntax = "proto3";
    message Status { repeated Any details = 3; }
    message Any { ErrorInfo value = 2; }
    message ErrorInfo { string reason = 1; map<string, string> metadata = 3; }`)
  .root.lookupType('Status');

/** Adds `reason` and `info` (the ErrorInfo's metadata) to a gRPC error. */
export function withReason(error) {
  const [details] = error.metadata?.get('grpc-status-details-bin') ?? [];
  const info = details && Status.toObject(Status.decode(details)).details[0].value;
  return Object.assign(error, { reason: info?.reason, info: info?.metadata ?? {} });
}

export class RawClient {
  readonly channel: grpc.Client;

  constructor(
    address: string,
    readonly metadata = new grpc.Metadata(),
    credentials = grpc.credentials.createInsecure(),
  ) {
    this.channel = new grpc.Client(address, credentials, {
      'grpc.use_local_subchannel_pool': 1,
      'grpc.enable_http_proxy': 0,
      'grpc.initial_reconnect_backoff_ms': 20,
      'grpc.max_reconnect_backoff_ms': 100,
    });
  }

  /** A unary call. A Buffer is sent as it is. */
  call(name: string, request = {}) {
    const { path, responseDeserialize } = METHODS[name];
    return new Promise((resolve, reject) => {
      this.channel.makeUnaryRequest(
        path,
        serializer(name),
        responseDeserialize,
        request,
        this.metadata,
        (error, response) => (error ? reject(withReason(error)) : resolve(response)),
      );
    });
  }

  async execute(store: string, ...operations) {
    return (await this.call('Execute', { store, operations })).results;
  }

  /** Any streaming call: on the wire they are all alike. */
  stream(name: string): RawStream {
    const { path, responseDeserialize } = METHODS[name];
    return new RawStream(
      this.channel.makeBidiStreamRequest(path, serializer(name), responseDeserialize, this.metadata),
    );
  }

  /** Claims a store. `request` is the first OwnRequest. */
  async own(request) {
    const stream = this.stream('Own').send(request);
    return Object.assign(stream, { claim: (await stream.next()).claim });
  }

  async snapshot(store: string): Promise<Buffer> {
    const responses = await this.stream('Snapshot').send({ store }).finish();
    return Buffer.concat(responses.map(({ chunk }) => chunk));
  }

  async restore(target, ...files: Buffer[]) {
    const stream = this.stream('Restore').send({ target });
    for (const file of files) {
      for (let at = 0; at < file.length; at += 1 << 20)
        stream.send({ chunk: file.subarray(at, at + (1 << 20)) });
    }
    return (await stream.send({ finish: {} }).finish())[0];
  }

  close(): void {
    this.channel.close();
  }
}

export class RawStream {
  private readonly responses;
  private readonly status: Promise<grpc.StatusObject>;
  private results = [];

  constructor(readonly call: grpc.ClientDuplexStream<unknown, unknown>) {
    // Taken from the status, since an error event would discard the responses that came before it.
    const emit = call.emit.bind(call);
    call.emit = (event, ...args) => event !== 'error' && emit(event, ...args);
    this.status = new Promise((resolve) => call.on('status', resolve));
    this.responses = call.iterator({ destroyOnReturn: false });
  }

  send(request): this {
    this.call.write(request);
    return this;
  }

  /** The next response, or undefined after an OK status. Throws any other status. */
  async next() {
    const { done, value } = await this.responses.next();
    if (!done) return value;
    const status = await this.status;
    if (status.code !== grpc.status.OK) throw withReason(Object.assign(new Error(status.details), status));
    return undefined;
  }

  /** The next results of a Pipeline or an Own, however they were cut into messages. */
  async take(count: number) {
    while (this.results.length < count) this.results = this.results.concat((await this.next()).results);
    return this.results.splice(0, count);
  }

  /** Sends operations on an Own stream, and gives their results. */
  run(...operations) {
    return this.send({ operations }).take(operations.length);
  }

  /** Ends the requests, and gives the remaining responses. */
  async finish() {
    this.call.end();
    const rest = [];
    for (let response = await this.next(); response; response = await this.next()) rest.push(response);
    return rest;
  }
}

function serializer(name: string) {
  return (request) => (Buffer.isBuffer(request) ? request : METHODS[name].requestSerialize(request));
}

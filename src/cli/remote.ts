// The command line's connection to a running server.
import { once } from 'node:events';
import {
  Client,
  credentials,
  Metadata,
  type requestCallback,
  type StatusObject,
  status,
} from '@grpc/grpc-js';
import type { MethodDefinition } from '@grpc/proto-loader';
import { type Command, Option } from 'commander';
import { quote } from '../base/errors.js';
import type { AdminServiceClient } from '../gen/ebbstore/v1/AdminService.js';
import type { SnapshotServiceClient } from '../gen/ebbstore/v1/SnapshotService.js';
import type { StateServiceClient } from '../gen/ebbstore/v1/StateService.js';
import { serviceDefinition } from '../server/contract.js';
import { reasonIn } from '../server/error-info.js';
import { formatAddress, parseAddress } from '../server/listen.js';
import { CommandFailure, ExitCode } from './failure.js';
import type { OutputOptions } from './output.js';
import { DEFAULT_ADDRESS } from './settings.js';

type Rpcs = StateServiceClient & AdminServiceClient & SnapshotServiceClient;
type Request<Name extends keyof Rpcs> = Rpcs[Name] extends (request: infer R, callback: never) => unknown
  ? R
  : never;
type Response<Name extends keyof Rpcs> = Rpcs[Name] extends (
  request: never,
  callback: requestCallback<infer R>,
) => unknown
  ? R
  : never;

export interface RemoteOptions extends OutputOptions {
  readonly server: string;
  readonly tls?: boolean;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly tokenFile?: string;
}

const METHODS = {
  ...serviceDefinition('StateService'),
  ...serviceDefinition('AdminService'),
  ...serviceDefinition('SnapshotService'),
};

/** Adds the options that every command has which talks to a server. */
export function remoteCommand(parent: Command, nameAndArguments: string, description: string): Command {
  return parent
    .command(nameAndArguments)
    .description(description)
    .addOption(
      new Option('--server <address>', 'host:port or unix:PATH')
        .env('EBBSTORE_SERVER')
        .default(DEFAULT_ADDRESS),
    )
    .option('--json', 'print JSON, for scripts');
}

export class Remote {
  private readonly client: Client;
  private readonly metadata = new Metadata();

  static async with<T>(options: RemoteOptions, work: (remote: Remote) => Promise<T>): Promise<T> {
    const remote = new Remote(options);
    try {
      return await work(remote);
    } finally {
      remote.client.close();
    }
  }

  private constructor(readonly options: RemoteOptions) {
    const address = formatAddress(parseAddress(options.server));
    this.client = new Client(address, credentials.createInsecure(), { 'grpc.enable_http_proxy': 0 });
  }

  call<Name extends keyof Rpcs>(name: Name, request: Request<Name>): Promise<Response<Name>> {
    const { path, requestSerialize, responseDeserialize } = METHODS[name] as MethodDefinition<object, object>;
    return new Promise((resolve, reject) => {
      this.client.makeUnaryRequest(
        path,
        requestSerialize,
        responseDeserialize,
        request as object,
        this.metadata,
        (error, response) => (error ? reject(this.failureOf(error)) : resolve(response as Response<Name>)),
      );
    });
  }

  /** Any streaming call. If the requests throw, it is cancelled, and that error is thrown. */
  async *stream<In extends object, Out>(
    name: 'Snapshot' | 'Restore' | 'Own',
    requests: AsyncIterable<In> | Iterable<In>,
  ): AsyncGenerator<Out, void> {
    const { path, requestSerialize, responseDeserialize } = METHODS[name] as MethodDefinition<object, object>;
    const call = this.client.makeBidiStreamRequest(
      path,
      requestSerialize,
      responseDeserialize,
      this.metadata,
    );
    const over = new AbortController();
    const ended = new Promise<StatusObject>((resolve) => call.once('status', resolve));
    void ended.then(() => over.abort());
    let ownError: unknown;
    const send = async (): Promise<void> => {
      for await (const request of requests)
        if (!call.write(request)) await once(call, 'drain', { signal: over.signal });
      call.end();
    };
    send().catch((error: unknown) => {
      if (
        !(
          error instanceof Error &&
          (error.name === 'AbortError' || ('metadata' in error && 'details' in error))
        )
      )
        ownError = error;
      call.cancel();
    });
    try {
      for await (const response of call.iterator({ destroyOnReturn: false })) yield response;
      const result = await ended;
      if (result.code !== status.OK) throw result;
    } catch {
      throw ownError ?? this.failureOf(await ended);
    } finally {
      call.on('error', () => {}).cancel();
    }
  }

  private failureOf({ code, details, metadata }: StatusObject): CommandFailure {
    const reason = reasonIn(metadata);
    const isUnavailable = code === status.UNAVAILABLE || code === status.DEADLINE_EXCEEDED;
    const exitCode =
      code === status.NOT_FOUND ? ExitCode.notFound : isUnavailable ? ExitCode.unavailable : ExitCode.failed;
    if (reason) return new CommandFailure(`${details} (${reason})`, exitCode, reason);
    const message = isUnavailable
      ? `No answer from a server at ${quote(this.options.server)}: ${details}`
      : details;
    return new CommandFailure(message, exitCode);
  }
}

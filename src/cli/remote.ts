// Typed calls of the contract's RPCs, over a `Connection`.

import { once } from 'node:events';
import { type requestCallback, type StatusObject, status } from '@grpc/grpc-js';
import type { MethodDefinition } from '@grpc/proto-loader';
import { quote } from '../base/errors.js';
import type { AdminServiceClient } from '../gen/ebbstore/v1/AdminService.js';
import type { EditServiceClient } from '../gen/ebbstore/v1/EditService.js';
import type { Operation } from '../gen/ebbstore/v1/Operation.js';
import type { Result__Output } from '../gen/ebbstore/v1/Result.js';
import type { SnapshotServiceClient } from '../gen/ebbstore/v1/SnapshotService.js';
import type { StateDescriptor__Output } from '../gen/ebbstore/v1/StateDescriptor.js';
import type { StateServiceClient } from '../gen/ebbstore/v1/StateService.js';
import { serviceDefinition } from '../server/codec/contract.js';
import { Connection, type RemoteOptions } from './connection.js';
import { CommandFailure, ExitCode } from './failure.js';

type Rpcs = StateServiceClient & AdminServiceClient & SnapshotServiceClient & EditServiceClient;
type Request<Name extends keyof Rpcs> = Rpcs[Name] extends (request: infer R, callback: never) => unknown
  ? R
  : never;
type Response<Name extends keyof Rpcs> = Rpcs[Name] extends (
  request: never,
  callback: requestCallback<infer R>,
) => unknown
  ? R
  : never;

const METHODS = {
  ...serviceDefinition('StateService'),
  ...serviceDefinition('AdminService'),
  ...serviceDefinition('SnapshotService'),
  ...serviceDefinition('EditService'),
};

/** These RPCs take longer the larger the store is, so they get no deadline. */
const LONG_CALLS = /^(Open|Edit|Sweep|Compact|Verify|DropStore|DropState)$|Checkpoint/;

export class Remote {
  static with<T>(options: RemoteOptions, work: (remote: Remote) => Promise<T>): Promise<T> {
    return Connection.with(options, async (connection) => {
      const remote = new Remote(connection);
      // Pings start only once there is a connection, so the first call must be one with a deadline.
      await remote.call('DescribeServer', {});
      return work(remote);
    });
  }

  private constructor(private readonly connection: Connection) {}

  call<Name extends keyof Rpcs>(
    name: Name,
    request: Request<Name>,
    timeoutMs = LONG_CALLS.test(String(name)) ? Infinity : undefined,
  ): Promise<Response<Name>> {
    const method = METHODS[name] as unknown as MethodDefinition<Request<Name>, Response<Name>>;
    return this.connection.call(method, request, timeoutMs);
  }

  /** Runs one operation by itself. */
  async execute(store: string, operation: Operation): Promise<Result__Output> {
    return (await this.call('Execute', { store, operations: [operation] })).results[0] as Result__Output;
  }

  /** Returns the store's descriptors, by name. */
  async descriptorsOf(store: string): Promise<Map<string | undefined, StateDescriptor__Output>> {
    const { states } = await this.call('DescribeStore', { store });
    return new Map(states.flatMap(({ state }) => (state ? [[state.name, state]] : [])));
  }

  async descriptorOf(store: string, name: string): Promise<StateDescriptor__Output> {
    const found = (await this.descriptorsOf(store)).get(name);
    if (found) return found;
    throw new CommandFailure(
      `${store} has no state ${quote(name)}. See: ebbstore describe ${store}`,
      ExitCode.notFound,
    );
  }

  /**
   * Makes a streaming call, and yields its responses. If `requests` throws, cancels the call and rethrows that error.
   */
  async *stream<In extends object, Out>(
    name: 'Snapshot' | 'Restore' | 'Own',
    requests: AsyncIterable<In> | Iterable<In>,
  ): AsyncGenerator<Out, void> {
    const { path, requestSerialize, responseDeserialize } = METHODS[name] as MethodDefinition<object, object>;
    const { client, metadata } = this.connection;
    const call = client.makeBidiStreamRequest(path, requestSerialize, responseDeserialize, metadata);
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
      throw ownError ?? this.connection.failureOf(await ended);
    } finally {
      call.on('error', () => {}).cancel();
    }
  }
}

/** Yields the pages of a paged call, until one has no next page token. */
export async function* pagesOf<Page extends { readonly nextPageToken: Buffer }>(
  read: (pageToken: Buffer | undefined) => Promise<Page>,
): AsyncGenerator<Page, void> {
  let page: Page | undefined;
  do {
    page = await read(page?.nextPageToken);
    yield page;
  } while (page.nextPageToken.length > 0);
}

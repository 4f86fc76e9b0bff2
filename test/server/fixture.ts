import { loadSync } from '@grpc/proto-loader';
import { protoPath } from 'grpc-health-check';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { RawClient, RawStream } from '../support/raw-client.js';
import { type ServerOptions, TestServer } from '../support/server.js';

const EVENT_TIME = 'TIME_DOMAIN_EVENT';

export const STATES = [
  { name: 'value', value: {} },
  { name: 'list', list: {} },
  { name: 'map', map: {} },
  { name: 'sum', reducing: { reducer: 'REDUCER_SUM' } },
  { name: 'timed', value: {}, timeDomain: EVENT_TIME },
  { name: 'notifying', map: {}, ttl: { ttlMs: 10 }, notifyOnExpiry: true },
];

export const bytes = (text) => Buffer.from(text);
export const put = (key, value) => ({ state: 'value', key: bytes(key), put: { value: bytes(value) } });
export const get = (key) => ({ state: 'value', key: bytes(key), get: {} });
export const COMMIT = { commit: {} };
export const ROLLBACK = { rollback: {} };

/** Each result in a word: the value read, the reason of a failure, or `done`. */
export function summary(results): string[] {
  return results.map(({ entry, failure }) => entry?.value.toString() ?? failure?.reason ?? 'done');
}

/** A length-delimited protobuf field, for requests that no encoder would write. */
export function field(number: number, ...parts): Buffer {
  const varint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(body.length)]), body]);
}

export class Fixture {
  server: TestServer;
  client: RawClient;
  private stores = 0;

  /** One server for all tests of a file, which keep to stores of their own. */
  static shared(options?: ServerOptions): Fixture {
    const fixture = new Fixture();
    beforeAll(() => fixture.start(options));
    afterAll(() => fixture.dispose());
    return fixture;
  }

  static async forTest(options?: ServerOptions): Promise<Fixture> {
    const fixture = new Fixture();
    await fixture.start(options);
    onTestFinished(() => fixture.dispose());
    return fixture;
  }

  /** A new store with STATES, on the manual clock. */
  async newStore(): Promise<string> {
    const store = `store-${++this.stores}`;
    await this.client.call('Open', { store, states: STATES, options: { manualClock: true } });
    return store;
  }

  async read(store: string, ...keys): Promise<string[]> {
    return summary(await this.client.execute(store, ...keys.map(get)));
  }

  /** A connection of its own, closed when the test ends. */
  connect(address = this.server.address): RawClient {
    const client = new RawClient(address);
    onTestFinished(() => client.close());
    return client;
  }

  /** Starts the stopped server, and connects anew. */
  async resume(): Promise<void> {
    this.client.close();
    await this.server.start();
    this.client = new RawClient(this.server.address);
  }

  private async start(options?: ServerOptions): Promise<void> {
    this.server = await TestServer.start(options);
    this.client = new RawClient(this.server.address);
  }

  private async dispose(): Promise<void> {
    this.client?.close();
    await this.server?.dispose();
  }
}

const HEALTH = loadSync(protoPath, { enums: String })['grpc.health.v1.Health'];

export function health({ channel }: RawClient, rpc: 'Check' | 'Watch', service = ''): RawStream {
  const { path, requestSerialize, responseDeserialize } = HEALTH[rpc];
  const call = channel.makeBidiStreamRequest(path, requestSerialize, responseDeserialize);
  call.end({ service });
  return new RawStream(call);
}

import { type Client, connect } from '@ebbstore/client';
import { afterAll, beforeAll, expect } from 'vitest';
import { TestServer } from '../../../test/support/server.js';

export interface Fixture {
  server: TestServer;
  client: Client;
  /** A store name that no other test uses. */
  name(): string;
}

/** A real server and a client, for all the tests of a file. */
export function useServer(): Fixture {
  let stores = 0;
  const fixture = { name: () => `store-${stores++}` } as Fixture;
  beforeAll(async () => {
    fixture.server = await TestServer.start();
    fixture.client = connect(fixture.server.address, { connectTimeout: '30s' });
  });
  afterAll(async () => {
    await fixture.client.close();
    await fixture.server.dispose();
  });
  return fixture;
}

export function failsWith(promise: Promise<unknown>, reason: string, more = {}): Promise<void> {
  return expect(promise).rejects.toMatchObject({ reason, ...more });
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { offlineReader } from '../../src/checkpoint/offline-reader.js';
import { FileRepository } from '../../src/checkpoint/repository/file-repository.js';
import { repositoryUnavailable } from '../../src/checkpoint/repository/repository.js';
import { contentsOf } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';

export const LEASE_MS = 32_000;
export const STATES = [{ name: 'v', value: {} }];

/** A server with a new repository, and the store `s` open on it. */
export async function serverWithStore(options = {}) {
  const repository = testDirectory();
  const server = await InProcessServer.start({ repository, ...options });
  await server.client.call('Open', { store: 's', states: STATES });
  return server;
}

export function peerOf(server: InProcessServer) {
  return InProcessServer.start(server.options, server.clock);
}

export async function take(client, savepoint = false, store = 's') {
  return (await client.call('TakeCheckpoint', { store, savepoint })).checkpoint;
}

/** Resolves once the store's background merges have ended. */
export function mergesOf(host, store = 's'): Promise<void> {
  return host.checkpoints.publisherOf(host.registry.serving(store)).merger.settled();
}

export async function idsOf(client, store = 's'): Promise<string[]> {
  return (await client.call('ListCheckpoints', { store })).checkpoints.map(({ id }) => id);
}

export function checkpointContents(root: string, id: string, store = 's') {
  return contentsOf(offlineReader(new FileRepository(root), testDirectory()).sources([{ store, id }]));
}

export function manifestIn(root: string, store = 's') {
  return JSON.parse(readFileSync(join(root, 'heads', `${store}.json`), 'utf8'));
}

export function filesIn(root: string, store = 's'): string[] {
  const folder = join(root, 'files', store);
  return existsSync(folder) ? readdirSync(folder).sort() : [];
}

export function listedIn(root: string, store = 's'): string[] {
  return [
    ...new Set<string>(
      manifestIn(root, store).checkpoints.flatMap(({ files }) => files.map(({ name }) => name)),
    ),
  ].sort();
}

export async function outage(): Promise<never> {
  throw repositoryUnavailable('the test took it down');
}

/**
 * Lets the repository's next `steps` steps pass, where the start and the end of each call are one step each,
 * and runs `then` at the following one. `reached` says whether it came to that.
 */
export function atStep(server: InProcessServer, steps: number, then: () => Promise<void>) {
  const hit = { reached: false };
  let left = steps;
  server.repository.intercept = async () => {
    if (left-- !== 0) return;
    hit.reached = true;
    await then();
  };
  return hit;
}

/** Makes the server's lease run out, as if it could not reach the repository. The server runs on. */
export function fallSilent(server: InProcessServer): void {
  server.repository.intercept = async (_call, name) => {
    if (name.includes('.lease-')) await outage();
  };
  server.clock.advance(LEASE_MS);
}

// What a store, a snapshot or a checkpoint holds, in a form that can be compared.
import { Readable } from 'node:stream';
import { readSnapshots } from '../../src/snapshot/format/file.js';
import { exportLines } from '../../src/snapshot/jsonl/export-lines.js';

/** The export's lines, parsed, in an order that does not depend on where they came from. */
export async function contentsOf(sources) {
  let all = '';
  for await (const source of sources) for await (const lines of exportLines(source)) all += lines;
  return all
    .trimEnd()
    .split('\n')
    .sort()
    .map((line) => JSON.parse(line))
    .map((line) => (line.type === 'store' ? { ...line, name: undefined } : line));
}

export function snapshotContents(snapshot: Buffer) {
  return contentsOf(readSnapshots(Readable.from([snapshot])));
}

export async function storeContents(client, store: string) {
  return snapshotContents(await client.snapshot(store));
}

export const bytes = (text: string): Buffer => Buffer.from(text);

export function put(state: string, key: string, value: string, more = {}) {
  return { state, key: bytes(key), put: { value: bytes(value) }, ...more };
}

export async function valueAt(
  client,
  store: string,
  state: string,
  key: string,
): Promise<string | undefined> {
  return (await client.call('GetValue', { store, state, key: bytes(key) })).entry?.value.toString();
}

/** The reason that a call fails with. */
export function reasonOf(call: Promise<unknown>): Promise<string> {
  return call.then(
    () => 'no failure',
    (error) => error.reason ?? String(error),
  );
}

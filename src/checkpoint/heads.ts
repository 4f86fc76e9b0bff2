import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { checkFormatVersion, EbbError, quote } from '../base/errors.js';
import { checkName } from '../base/names.js';
import { absentHead, HEAD_VERSION, type Head, headSchema } from './head.js';
import { type Repository, repositoryUnavailable } from './repository.js';

const HEAD_NAME = /^([^.].*)\.json$/;
const MAX_SWAP_ATTEMPTS = 16;
const NONCES_KEPT = 8;

export interface Swap {
  readonly before: Head;
  readonly after: Head;
}

/** Reads heads, and changes them by compare-and-swap. */
export class Heads {
  constructor(readonly repository: Repository) {}

  async stores(): Promise<string[]> {
    return (await this.repository.list('heads')).flatMap((name) => HEAD_NAME.exec(name)?.[1] ?? []).sort();
  }

  async read(store: string): Promise<Head> {
    return (await this.fetch(store)).head;
  }

  /** `change` is asked again whenever another writer came first. Giving the same head back changes nothing. */
  async update(store: string, change: (head: Head) => Head | Promise<Head>): Promise<Swap> {
    let stored = await this.fetch(store);
    for (let attempt = 0; attempt < MAX_SWAP_ATTEMPTS; attempt++) {
      const before = stored.head;
      const changed = await change(before);
      if (changed === before) return { before, after: before };
      const nonce = randomUUID();
      const after = { ...changed, nonces: [...before.nonces.slice(1 - NONCES_KEPT), nonce] };
      const content = Buffer.from(`${JSON.stringify(after)}\n`);
      if (await this.repository.swap(nameOf(store), stored.version, content)) return { before, after };
      // A write that was sent twice can lose to itself.
      stored = await this.fetch(store);
      if (stored.head.nonces.includes(nonce)) return { before, after };
    }
    throw repositoryUnavailable(`others keep changing the head of ${store}`);
  }

  private async fetch(store: string): Promise<{ head: Head; version: string | undefined }> {
    checkName('store', store);
    const stored = await this.repository.read(nameOf(store));
    return { head: stored ? parseHead(store, stored.content) : absentHead(store), version: stored?.version };
  }
}

function nameOf(store: string): string {
  return `heads/${store}.json`;
}

export function parseHead(store: string, content: Buffer): Head {
  const subject = `The repository's ${nameOf(store)}`;
  let head: Head;
  try {
    const json: unknown = JSON.parse(content.toString());
    checkFormatVersion(subject, z.object({ version: z.int() }).parse(json).version, HEAD_VERSION);
    head = headSchema.parse(json);
  } catch (cause) {
    if (cause instanceof EbbError) throw cause;
    throw new EbbError(
      'CORRUPT_SNAPSHOT',
      `${subject} is damaged. Put a sound copy of it back.`,
      {},
      { cause },
    );
  }
  if (head.store === store) return head;
  // As on a file system that ignores case.
  throw new EbbError(
    'STORE_UNRELATED',
    `${subject} belongs to the store ${quote(head.store)}. Use another name.`,
  );
}

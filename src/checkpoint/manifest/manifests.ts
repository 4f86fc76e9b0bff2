import { randomUUID } from 'node:crypto';
import { checkName } from '../../base/names.js';
import { type Repository, repositoryUnavailable } from '../repository/repository.js';
import { absentHead, type Head } from './manifest.js';
import { encodeHead, headPath, parseHead } from './manifest-file.js';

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
      const nonces = [...before.nonces.slice(1 - NONCES_KEPT), nonce];
      const after = { ...changed, nonces, swaps: changed.swaps + 1 };
      if (await this.repository.swap(headPath(store), stored.version, encodeHead(after)))
        return { before, after };
      // A write that was sent twice can lose to itself.
      stored = await this.fetch(store);
      if (stored.head.nonces.includes(nonce)) return { before, after };
    }
    throw repositoryUnavailable(`others keep changing the head of ${store}`);
  }

  private async fetch(store: string): Promise<{ head: Head; version: string | undefined }> {
    checkName('store', store);
    const stored = await this.repository.read(headPath(store));
    return { head: stored ? parseHead(store, stored.content) : absentHead(store), version: stored?.version };
  }
}

import { randomUUID } from 'node:crypto';
import { checkName } from '../../base/names.js';
import { type Repository, repositoryUnavailable } from '../repository/repository.js';
import { absentManifest, type Manifest } from './manifest.js';
import { encodeManifest, manifestPath, parseManifest } from './manifest-file.js';

const MANIFEST_NAME = /^([^.].*)\.json$/;
const MAX_SWAP_ATTEMPTS = 16;
const NONCES_KEPT = 8;

export interface Swap {
  readonly before: Manifest;
  readonly after: Manifest;
}

/** Reads manifests, and changes them by compare-and-swap. */
export class Manifests {
  constructor(readonly repository: Repository) {}

  async stores(): Promise<string[]> {
    return (await this.repository.list('heads'))
      .flatMap((name) => MANIFEST_NAME.exec(name)?.[1] ?? [])
      .sort();
  }

  async read(store: string): Promise<Manifest> {
    return (await this.fetch(store)).manifest;
  }

  /** `change` is asked again whenever another writer came first. Giving the same manifest back changes nothing. */
  async update(store: string, change: (manifest: Manifest) => Manifest | Promise<Manifest>): Promise<Swap> {
    let stored = await this.fetch(store);
    for (let attempt = 0; attempt < MAX_SWAP_ATTEMPTS; attempt++) {
      const before = stored.manifest;
      const changed = await change(before);
      if (changed === before) return { before, after: before };
      const nonce = randomUUID();
      const nonces = [...before.nonces.slice(1 - NONCES_KEPT), nonce];
      const after = { ...changed, nonces, swaps: changed.swaps + 1 };
      if (await this.repository.swap(manifestPath(store), stored.version, encodeManifest(after)))
        return { before, after };
      // A write that was sent twice can lose to itself.
      stored = await this.fetch(store);
      if (stored.manifest.nonces.includes(nonce)) return { before, after };
    }
    throw repositoryUnavailable(`others keep changing the head of ${store}`);
  }

  private async fetch(store: string): Promise<{ manifest: Manifest; version: string | undefined }> {
    checkName('store', store);
    const stored = await this.repository.read(manifestPath(store));
    return {
      manifest: stored ? parseManifest(store, stored.content) : absentManifest(store),
      version: stored?.version,
    };
  }
}

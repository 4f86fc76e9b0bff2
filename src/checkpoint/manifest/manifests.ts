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

  /**
   * Applies `change` by compare-and-swap, and calls it again whenever another writer came first. If `change` returns
   * its argument, nothing is written, and the result has `after === before`.
   */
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
      // A retried write fails if its first attempt succeeded, and the nonce reveals that.
      stored = await this.fetch(store);
      if (stored.manifest.nonces.includes(nonce)) return { before, after };
    }
    throw repositoryUnavailable(`others keep changing the manifest of ${store}`);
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

// `placement/` decides which copy of a store is valid when a client opens, claims, restores or drops it. The Host
// calls a Placement, which changes the StoreRegistry. LocalPlacement, in this file, serves a server with no
// repository. `repository-placement.ts` consults the store's manifest, and restores the current checkpoint if the
// local copy is missing or superseded. It also replaces a damaged copy, if `repair.ts` finds from the copy's
// `replay-mark.ts` that this loses nothing.
import { EbbError, quote } from '../../base/errors.js';
import type { Origin } from '../../checkpoint/manifest/manifest.js';
import { DEFAULT_OPTIONS } from '../../state/schema/descriptor.js';
import type { StoreBuilder } from '../../store/builder/store-builder.js';
import { addState, type Declaration } from '../../store/declare.js';
import { type Claim, type ClaimRequest, checkResume, claim } from '../../store/ownership/claim.js';
import type { Store } from '../../store/store.js';
import { type StoreRegistry, storeNotFound } from '../store-registry.js';

export interface Provided {
  readonly store: Store;
  readonly created: boolean;
}

/** Decides which copy of a store is valid. Call its methods inside `StoreRegistry.exclusively`. */
export interface Placement {
  /** Returns the store for an Open. Creates it from the declaration if it does not exist. */
  provide(name: string, declaration: Declaration): Promise<Provided>;
  /** Makes the requester the store's owner, at a new epoch. Creates the store if it does not exist. */
  claim(name: string, request: ClaimRequest): Promise<Claim>;
  /** Installs a restored store under `name`. Throws STORE_EXISTS if the name is taken, unless `replace` is set. */
  install(name: string, builder: StoreBuilder, replace: boolean, origin: Origin | undefined): Promise<void>;
  /** Removes the store. Throws STORE_NOT_FOUND if this server has no copy of it. */
  drop(name: string): Promise<void>;
}

export function storeExists(name: string): EbbError {
  return new EbbError(
    'STORE_EXISTS',
    `The store ${quote(name)} exists. Set \`replace\`, or use another name.`,
  );
}

export function buildEmptyStore(builder: StoreBuilder, { states, options }: Declaration): void {
  builder.session.change({ options: options ?? DEFAULT_OPTIONS });
  for (const descriptor of states) addState(builder.session, descriptor);
}

/** Carries the replaced store's ownership over, so that it stays claimed and its epoch never falls. */
function keepOwnership(builder: StoreBuilder, replaced: Store | undefined): void {
  if (!replaced) return;
  const { ownership } = replaced.metadata;
  builder.session.change({
    ownership: { ...ownership, epoch: Math.max(ownership.epoch, builder.session.metadata.ownership.epoch) },
  });
}

/** With no repository, the copy on this server's disk is the only one. */
export class LocalPlacement implements Placement {
  constructor(private readonly registry: StoreRegistry) {}

  async provide(name: string, declaration: Declaration): Promise<Provided> {
    const store = this.registry.find(name);
    if (store) return { store, created: false };
    this.registry.checkRoomFor(name);
    return this.registry.withBuilder(async (builder) => {
      buildEmptyStore(builder, declaration);
      return { store: await this.registry.install(name, builder), created: true };
    });
  }

  async claim(name: string, request: ClaimRequest): Promise<Claim> {
    checkResume(name, this.registry.find(name)?.metadata.ownership, request);
    return claim((await this.provide(name, request.declaration)).store, request);
  }

  async install(name: string, builder: StoreBuilder, replace: boolean): Promise<void> {
    if (!replace && this.registry.has(name)) throw storeExists(name);
    await this.registry.whileStill(name, () => {
      keepOwnership(builder, this.registry.serving(name));
      return this.registry.install(name, builder);
    });
  }

  async drop(name: string): Promise<void> {
    if (!this.registry.has(name)) throw storeNotFound(name);
    await this.registry.whileStill(name, () => this.registry.remove(name));
  }
}

import { EbbError, quote } from '../../base/errors.js';
import type { Origin } from '../../checkpoint/manifest/manifest.js';
import { DEFAULT_OPTIONS } from '../../state/schema/descriptor.js';
import { addState, type Declaration } from '../../store/declare.js';
import { type Claim, type ClaimRequest, checkResume, claim } from '../../store/ownership/claim.js';
import type { Store } from '../../store/store.js';
import type { Draft } from '../../store/store-builder.js';
import { type Shelf, storeNotFound } from '../store-registry.js';

export interface Provided {
  readonly store: Store;
  readonly created: boolean;
}

/** Decides which copy of a store counts. Its methods run inside `Shelf.exclusively`. */
export interface Custody {
  /** The store for an Open, created from the declaration if there is none. */
  provide(name: string, declaration: Declaration): Promise<Provided>;
  claim(name: string, request: ClaimRequest): Promise<Claim>;
  /** Makes a restored draft the store. */
  install(name: string, draft: Draft, replace: boolean, origin: Origin | undefined): Promise<void>;
  drop(name: string): Promise<void>;
}

export function storeExists(name: string): EbbError {
  return new EbbError(
    'STORE_EXISTS',
    `The store ${quote(name)} exists. Set \`replace\`, or use another name.`,
  );
}

export function draftEmptyStore(draft: Draft, { states, options }: Declaration): void {
  draft.session.change({ options: options ?? DEFAULT_OPTIONS });
  for (const descriptor of states) addState(draft.session, descriptor);
}

/** A store that was claimed stays so, and its epochs keep rising, whatever it is restored from. */
function keepOwnership(draft: Draft, replaced: Store | undefined): void {
  if (!replaced) return;
  const { epoch, ownerId } = replaced.ledger.ownership;
  draft.session.change({
    ownership: { epoch: Math.max(epoch, draft.session.ledger.ownership.epoch), ownerId },
  });
}

/** With no repository, the copy on this server's disk is the only one. */
export class LocalCustody implements Custody {
  constructor(private readonly shelf: Shelf) {}

  async provide(name: string, declaration: Declaration): Promise<Provided> {
    const store = this.shelf.find(name);
    if (store) return { store, created: false };
    this.shelf.checkRoomFor(name);
    return this.shelf.withDraft(async (draft) => {
      draftEmptyStore(draft, declaration);
      return { store: await this.shelf.install(name, draft), created: true };
    });
  }

  async claim(name: string, request: ClaimRequest): Promise<Claim> {
    checkResume(name, this.shelf.find(name)?.ledger.ownership, request);
    return claim((await this.provide(name, request.declaration)).store, request);
  }

  async install(name: string, draft: Draft, replace: boolean): Promise<void> {
    if (!replace && this.shelf.has(name)) throw storeExists(name);
    await this.shelf.whileStill(name, () => {
      keepOwnership(draft, this.shelf.serving(name));
      return this.shelf.install(name, draft);
    });
  }

  async drop(name: string): Promise<void> {
    if (!this.shelf.has(name)) throw storeNotFound(name);
    await this.shelf.whileStill(name, () => this.shelf.remove(name));
  }
}

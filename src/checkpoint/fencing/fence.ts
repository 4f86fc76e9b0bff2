import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { Turns } from '../../base/concurrency/semaphore.js';
import { readJson } from '../../state/metadata.js';
import type { Store } from '../../store/store.js';
import { type Head, withAuthor, withNewHistory } from '../manifest/manifest.js';
import type { Heads, Swap } from '../manifest/manifests.js';
import {
  deposed,
  isRolledBack,
  isSuperseded,
  isVacantFor,
  LINK_RECORD,
  type Link,
  newLink,
  unrelated,
} from './copy-record.js';
import type { Lease } from './lease.js';

export interface TenureContext {
  readonly heads: Heads;
  readonly lease: Lease;
  readonly log: Logger;
}

/** A head, and the link that goes with it. */
interface Proposal {
  readonly head: Head;
  readonly link: Link;
}

/** This server's hold on one store: whether its copy is the one that the head stands for. */
export class Tenure {
  link: Link;
  /** Whether the head has named this server as the holder since the store was opened. */
  isConfirmed = false;
  private readonly revisionAtOpen: number;
  /** The link follows the head a moment later, and nobody here may compare them in between. */
  private readonly turns = new Turns();

  constructor(
    readonly store: Store,
    private readonly context: TenureContext,
  ) {
    this.link = readJson<Link>(store.engine, LINK_RECORD) ?? newLink();
    this.revisionAtOpen = store.revision;
    if (this.link.deposedAtMs !== undefined) store.deposedBy = deposed(store.name);
  }

  holds(head: Head): boolean {
    const { link } = this;
    return (
      head.lineage === link.lineage &&
      head.epoch === link.epoch &&
      (head.holder?.copy ?? link.copy) === link.copy &&
      !isRolledBack(link, head) &&
      !this.isSupersededBy(head)
    );
  }

  isSupersededBy(head: Head): boolean {
    // Writes since the start must not let an old disk pass for one that has all that was published.
    return isSuperseded(this.link, this.isConfirmed ? this.store.revision : this.revisionAtOpen, head);
  }

  /**
   * Changes the head if this server still holds the store, and otherwise deposes the copy and throws.
   * It leaves alone a head that has to take the copy in again, which `confirm` does.
   */
  update(change: (head: Head) => Head): Promise<Swap> {
    return this.swap((head) => {
      if (this.needsAdopting(head) && !this.store.deposedBy) return head;
      this.check(head);
      return change(head);
    });
  }

  /** Throws unless this server still holds the store. Makes the head name this server as its holder. */
  async confirm(): Promise<Head> {
    const { after } = await this.swap((head) => {
      if (this.needsAdopting(head) && !this.store.deposedBy) return this.propose(this.adopting(head));
      this.check(head);
      const isNamed = head.holder?.server === this.context.lease.server;
      return isNamed ? head : this.propose({ head, link: this.link });
    });
    this.isConfirmed = true;
    return after;
  }

  /**
   * Takes the store for this copy, at a new epoch. Gives undefined, and changes nothing, if the copy is
   * superseded. `admit` may throw to refuse.
   */
  async take(admit: (head: Head) => Promise<Head>): Promise<Head | undefined> {
    const { before, after } = await this.swap(async (head) => {
      const isAdopted = this.needsAdopting(head);
      if (!isAdopted && head.lineage !== this.link.lineage) throw unrelated(this.store.name);
      if (!isAdopted && this.isSupersededBy(head)) return head;
      const taken = isAdopted
        ? this.adopting(head)
        : { head: { ...head, epoch: this.nextEpoch(head) }, link: this.link };
      return this.propose({ head: await admit(taken.head), link: taken.link });
    });
    if (after === before) return undefined;
    this.isConfirmed = true;
    return after;
  }

  /** Runs `work`, which swaps the head and then closes this copy. Checkpoints wait, since they would be fenced in between. */
  whileReplacing<T>(work: () => Promise<T>): Promise<T> {
    return this.turns.run(work);
  }

  save(changes: Partial<Link>): Promise<void> {
    this.link = { ...this.link, ...changes };
    this.store.saveNote(LINK_RECORD, this.link);
    return this.store.durable();
  }

  /** The repository no longer has a checkpoint of this copy that can be restored. */
  forgetCheckpoint(): Promise<void> {
    return this.save({ published: undefined, basis: undefined });
  }

  /** Stops all writes to this copy, over restarts too. */
  depose(): void {
    const { store } = this;
    store.deposedBy ??= deposed(store.name);
    store.owner?.end(store.deposedBy);
    if (this.link.deposedAtMs !== undefined || !store.isServing) return;
    this.context.log.error({ store: store.name, err: store.deposedBy }, 'A store has moved away');
    // If the disk fails, the head tells the same after the store is reopened.
    this.save({ deposedAtMs: store.context.clock.nowMs() }).catch(() => {});
  }

  private check(head: Head): void {
    if (this.holds(head) && !this.store.deposedBy) return;
    if (head.lineage !== this.link.lineage) throw unrelated(this.store.name);
    this.depose();
    throw this.store.deposedBy;
  }

  private swap(change: (head: Head) => Head | Promise<Head>): Promise<Swap> {
    return this.turns.run(async () => {
      this.store.closed.throwIfAborted();
      const swap = await this.context.heads.update(this.store.name, async (head) => {
        await this.follow(head);
        return change(head);
      });
      await this.follow(swap.after);
      return swap;
    });
  }

  /** Gives the head to swap in, with this server as its holder. The link is saved first, to be known after a crash. */
  private async propose(proposal: Proposal): Promise<Head> {
    const { lease } = this.context;
    const { head, link } = this.isConfirmed ? proposal : renamed(proposal, this.unusedName());
    await lease.hold();
    const cleared = { deposedAtMs: undefined, isRescued: undefined, next: undefined };
    await this.save({ next: { ...link, ...cleared, epoch: head.epoch, swaps: head.swaps + 1 } });
    return { ...head, holder: { server: lease.server, copy: link.copy } };
  }

  /** An earlier proposal may yet land, so its name is used again. */
  private unusedName(): string {
    const { copy, next } = this.link;
    return next && next.copy !== copy ? next.copy : randomUUID();
  }

  /** Takes up the proposed link if the head shows that its swap has won. */
  private async follow({ holder, epoch, swaps }: Head): Promise<void> {
    const { next } = this.link;
    if (!next || holder?.copy !== next.copy || epoch !== next.epoch || swaps < (next.swaps ?? 0)) return;
    this.link = next;
    await this.save({});
    this.store.deposedBy = undefined;
  }

  private needsAdopting(head: Head): boolean {
    return isVacantFor(this.link, head) || isRolledBack(this.link, head);
  }

  /** Makes this copy the store, in a repository that is new to it, was emptied, or was put back from a backup. */
  private adopting(head: Head): Proposal {
    const { store, link } = this;
    if (link.epoch > 0) {
      this.context.log.error(
        { store: store.name },
        "The repository has lost this store's latest checkpoints. The server keeps its own copy, and publishes that",
      );
    }
    const { epoch, ownerId } = store.ledger.ownership;
    return {
      head: {
        ...withNewHistory(head, this.nextEpoch(head), { copy: link.copy, revision: 0 }),
        lineage: link.lineage,
        swaps: Math.max(head.swaps, link.swaps ?? 0),
        // What others have published since the backup is no part of this copy, so they must rescue it.
        pastAuthors: link.basis ? [link.basis] : [],
        ownerId: epoch > 0 ? ownerId : undefined,
      },
      link: { ...link, basis: undefined, published: undefined },
    };
  }

  private nextEpoch(head: Head): number {
    return Math.max(head.epoch, this.link.epoch, this.store.ledger.ownership.epoch) + 1;
  }
}

/** Gives the copy a new name, which fences any other server that runs from a copy of its data directory. */
function renamed({ head, link }: Proposal, copy: string): Proposal {
  const basis = link.basis?.copy === link.copy ? { ...link.basis, copy } : link.basis;
  const next = { ...link, copy, basis };
  if (head.author.copy !== link.copy) return { head, link: next };
  // What the old name published beyond what this copy knows of may be the other server's.
  const previous = { copy: link.copy, revision: link.published?.revision ?? 0 };
  return { head: withAuthor(head, { ...head.author, copy }, previous), link: next };
}

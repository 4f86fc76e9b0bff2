import { Turns } from '../base/turns.js';
import { readJson } from '../state/ledger.js';
import type { Store } from '../store/store.js';
import { type Head, withNewHistory } from './head.js';
import type { Heads, Swap } from './heads.js';
import { deposed, isSuperseded, isVacantFor, LINK_RECORD, type Link, newLink, unrelated } from './link.js';

/** This server's hold on one store: whether its copy is the one that the head stands for. */
export class Tenure {
  link: Link;
  /** Whether the head was seen since the store was opened. */
  isConfirmed = false;
  /** The link follows the head a moment later, and nobody here may compare them in between. */
  private readonly turns = new Turns();

  constructor(
    readonly store: Store,
    private readonly heads: Heads,
  ) {
    this.link = readJson<Link>(store.engine, LINK_RECORD) ?? newLink();
    if (this.link.deposedAtMs !== undefined) store.deposedBy = deposed(store.name);
  }

  holds(head: Head): boolean {
    const { link } = this;
    return (
      head.lineage === link.lineage &&
      head.epoch === link.epoch &&
      !isSuperseded(link, this.store.revision, head)
    );
  }

  /** Changes the head if this server still holds the store, and otherwise deposes the copy and throws. */
  update(change: (head: Head) => Head): Promise<Swap> {
    return this.turns.run(() =>
      this.heads.update(this.store.name, (head) => {
        this.check(head);
        return change(head);
      }),
    );
  }

  /** Throws unless this server still holds the store. */
  async confirm(): Promise<Head> {
    const { after } = await this.swapAndFollow((head) => {
      if (isVacantFor(this.link, head) && !this.store.deposedBy) return this.adopting(head);
      if (!this.wasAdoptedUnknowingly(head)) this.check(head);
      return head;
    });
    this.isConfirmed = true;
    return after;
  }

  /**
   * Takes the store for this copy, at a new epoch. Gives undefined, and changes nothing, if the copy is
   * superseded. `change` may throw to refuse.
   */
  async take(change: (head: Head) => Head): Promise<Head | undefined> {
    const { before, after } = await this.swapAndFollow((head) => {
      if (isVacantFor(this.link, head)) return change(this.adopting(head));
      if (head.lineage !== this.link.lineage) throw unrelated(this.store.name);
      if (isSuperseded(this.link, this.store.revision, head)) return head;
      return change({ ...head, epoch: this.nextEpoch(head) });
    });
    if (after === before) return undefined;
    this.isConfirmed = true;
    return after;
  }

  save(changes: Partial<Link>): Promise<void> {
    this.link = { ...this.link, ...changes };
    this.store.saveNote(LINK_RECORD, this.link);
    return this.store.durable();
  }

  /** Stops all writes to this copy, over restarts too. */
  depose(): void {
    const { store } = this;
    store.deposedBy ??= deposed(store.name);
    store.owner?.end(store.deposedBy);
    if (this.link.deposedAtMs !== undefined || !store.isServing) return;
    // If the disk fails, the head tells the same after the store is reopened.
    this.save({ deposedAtMs: store.context.clock.nowMs() }).catch(() => {});
  }

  private check(head: Head): void {
    if (this.holds(head)) return;
    if (head.lineage !== this.link.lineage) throw unrelated(this.store.name);
    this.depose();
    throw this.store.deposedBy;
  }

  private swapAndFollow(change: (head: Head) => Head): Promise<Swap> {
    return this.turns.run(async () => {
      // The head is about to name this copy, which must know itself after a crash.
      if (this.link.epoch === 0) await this.save({});
      const swap = await this.heads.update(this.store.name, change);
      const { before, after } = swap;
      if (after === before && !this.wasAdoptedUnknowingly(after)) return swap;
      const published = after.history === before.history ? this.link.published : undefined;
      await this.save({ epoch: after.epoch, deposedAtMs: undefined, published });
      this.store.deposedBy = undefined;
      return swap;
    });
  }

  /** The repository is new to this store, or was emptied. */
  private adopting(head: Head): Head {
    const { lineage, copy } = this.link;
    const { epoch, ownerId } = this.store.ledger.ownership;
    const adopted = withNewHistory(head, this.nextEpoch(head), { copy, revision: 0 });
    return { ...adopted, lineage, adoptedAtEpoch: adopted.epoch, ownerId: epoch > 0 ? ownerId : undefined };
  }

  /** The swap that took this copy in has won, but a crash or a lost answer kept that from the link. */
  private wasAdoptedUnknowingly(head: Head): boolean {
    const { lineage, copy, epoch } = this.link;
    return (
      head.lineage === lineage &&
      head.author.copy === copy &&
      head.adoptedAtEpoch === head.epoch &&
      epoch < head.epoch
    );
  }

  private nextEpoch(head: Head): number {
    return Math.max(head.epoch, this.link.epoch, this.store.ledger.ownership.epoch) + 1;
  }
}

import { hasDueEvents } from '../state/timers/events.js';
import type { Store } from './store.js';

type Notify = () => void;

/**
 * Notifies watchers when a poll would return events: once, and again after each acknowledgement or deleted
 * timer that leaves more events due.
 */
export class EventWatch {
  private readonly watchers = new Set<Notify>();
  private readonly told = new Set<Notify>();

  constructor(private readonly store: Store) {
    store.commitListeners.add((session) => {
      if (session.hasHandledEvents) this.told.clear();
      // The check is deferred, because the committing transaction still holds its reading of the clock.
      if (this.hasWatchers) queueMicrotask(() => this.check());
    });
  }

  get hasWatchers(): boolean {
    return this.watchers.size > 0;
  }

  add(notify: Notify): void {
    this.watchers.add(notify);
    this.check();
  }

  remove(notify: Notify): void {
    this.watchers.delete(notify);
    this.told.delete(notify);
  }

  /** Notifies watchers if events are due. Call it regularly, since timers fall due without a commit. */
  check(): void {
    if (!this.hasWatchers || !this.store.isServing) return;
    let isDue = false;
    const notice = this.store.peek().run((session) => {
      isDue = hasDueEvents(session);
    });
    if (!isDue) {
      this.told.clear();
      return;
    }
    for (const notify of this.watchers) {
      if (this.told.has(notify)) continue;
      this.told.add(notify);
      // If the disk fails, the store closes, and that ends the watch.
      notice.whenDurable().then(notify, () => {});
    }
  }
}

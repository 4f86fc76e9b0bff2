import { syncPath } from '../base/durable-files.js';
import { MIB } from '../base/limits.js';
import { loadLedger } from '../state/ledger.js';
import { Session } from '../state/session.js';
import type { Key, Write } from '../storage/key-value.js';
import { LmdbFile } from '../storage/lmdb-file.js';
import { clockRecord } from './processing-clock.js';

const SPILL_BYTES = MIB;
/** No journal waits behind these commits, so they can be larger than a flush's. */
const commitShare = (): number => 4;

/** A store that is built aside. Nobody sees it and a crash discards it, so it needs no journal. */
export class Draft {
  /** Takes the changes. `spill` replaces it. */
  session: Session;
  /** A key that was put blindly was there already. Known only after `settle`. */
  hasOverwritten = false;
  private readonly file: LmdbFile;
  private blind: Write[] = [];
  private blindBytes = 0;
  private writing = Promise.resolve();

  constructor(readonly directory: string) {
    this.file = new LmdbFile(directory, 'bulk');
    this.session = new Session(this.file, loadLedger(this.file), 0, false);
  }

  /** Much cheaper than the session's put, but nothing can read it until `settle`. */
  readonly putBlindly = (key: Key, value: Buffer): void => {
    this.blind.push([key, value]);
    this.blindBytes += key.length + value.length;
  };

  /** Call it often: it moves changes to disk once they are large, while the next ones are made. */
  async spill(): Promise<void> {
    if (this.session.kv.sizeBytes + this.blindBytes >= SPILL_BYTES) await this.write();
  }

  /** Moves all changes to the file. */
  async settle(): Promise<void> {
    await this.write();
    await this.writing;
  }

  /** Runs `read` on all that the draft holds so far. */
  async read<T>(read: (session: Session) => Promise<T>): Promise<T> {
    await this.settle();
    return read(new Session(this.file, this.session.ledger, this.session.nowMs, true));
  }

  /** Makes the directory a whole store on disk, whose clock is at the session's time. */
  async finish(): Promise<void> {
    const [key, record] = clockRecord(this.session.nowMs);
    this.session.kv.put(key, record);
    await this.settle();
    await this.file.sync();
    await this.close();
    await syncPath(this.directory);
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.writing]);
    await this.file.close();
  }

  private async write(): Promise<void> {
    await this.writing;
    const full = this.session;
    full.seal();
    const { blind, file } = this;
    const next = new Session(full.kv, full.ledger, full.nowMs, false);
    [this.session, this.blind, this.blindBytes] = [next, [], 0];
    this.writing = (async () => {
      const expected = file.usage().records + blind.length;
      await file.write(blind, commitShare);
      this.hasOverwritten ||= file.usage().records !== expected;
      await file.write(full.kv.writes, commitShare);
      next.kv.base = file;
    })();
    // The next `write` or `finish` throws it.
    this.writing.catch(() => {});
  }
}

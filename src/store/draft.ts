import { syncPath } from '../base/durable-files.js';
import { MIB } from '../base/limits.js';
import { loadLedger } from '../state/ledger.js';
import { Session } from '../state/session.js';
import { LmdbFile } from '../storage/lmdb-file.js';
import { clockRecord } from './processing-clock.js';

const SPILL_BYTES = 4 * MIB;

/** A store that is built aside. Nobody sees it and a crash discards it, so it needs no journal. */
export class Draft {
  /** Takes the changes. `spill` replaces it. */
  session: Session;
  private readonly file: LmdbFile;
  private writing = Promise.resolve();

  constructor(readonly directory: string) {
    this.file = new LmdbFile(directory, 'bulk');
    this.session = new Session(this.file, loadLedger(this.file), 0, false);
  }

  /** Call it often: it moves changes to disk once they are large, while the next ones are made. */
  async spill(): Promise<void> {
    if (this.session.kv.sizeBytes >= SPILL_BYTES) await this.write();
  }

  /** Runs `read` on all that the draft holds so far. */
  async read<T>(read: (session: Session) => Promise<T>): Promise<T> {
    await this.write();
    await this.writing;
    return read(new Session(this.file, this.session.ledger, this.session.nowMs, true));
  }

  /** Makes the directory a whole store on disk, whose clock is at the session's time. */
  async finish(): Promise<void> {
    const [key, record] = clockRecord(this.session.nowMs);
    this.session.kv.put(key, record);
    await this.write();
    await this.writing;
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
    const next = new Session(full.kv, full.ledger, full.nowMs, false);
    this.session = next;
    this.writing = this.file.write(full.kv.writes).then(() => {
      next.kv.base = this.file;
    });
    // The next `write` or `finish` throws it.
    this.writing.catch(() => {});
  }
}

import type { Session } from '../state/session.js';
import { FLUSH_GROWTH } from '../storage/buffer-pool.js';
import type { DiskSpace } from '../storage/disk-space.js';
import { Draft } from '../store/draft.js';

/** A draft in the data directory, which gives up with DISK_FULL before it takes the reserve. */
export class GuardedDraft extends Draft {
  constructor(
    directory: string,
    private readonly disk: DiskSpace,
  ) {
    super(directory);
  }

  override async spill(): Promise<void> {
    this.disk.checkScratch(FLUSH_GROWTH * this.session.kv.sizeBytes);
    await super.spill();
  }

  override read<T>(read: (session: Session) => Promise<T>): Promise<T> {
    return super.read((session) => {
      session.kv.base = this.disk.whileRoom(session.kv.base);
      return read(session);
    });
  }
}

import { MIB } from '../base/limits.js';
import type { Session } from '../state/session.js';
import type { DiskSpace } from '../storage/disk-space.js';
import { Draft } from '../store/draft.js';

/** For what a draft holds in memory, and has yet to write. */
const SPILL_ROOM_BYTES = 2 * MIB;

/** A draft in the data directory, which gives up with DISK_FULL before it takes the reserve. */
export class GuardedDraft extends Draft {
  constructor(
    directory: string,
    private readonly disk: DiskSpace,
  ) {
    super(directory);
  }

  override async spill(): Promise<void> {
    this.disk.checkScratch(SPILL_ROOM_BYTES);
    await super.spill();
  }

  override read<T>(read: (session: Session) => Promise<T>): Promise<T> {
    return super.read((session) => {
      session.kv.base = this.disk.whileRoom(session.kv.base);
      return read(session);
    });
  }
}

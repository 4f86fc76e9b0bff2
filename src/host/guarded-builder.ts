import { MIB } from '../base/limits.js';
import type { DiskSpace } from '../storage/disk-space.js';
import type { Reader } from '../storage/key-value.js';
import { StoreBuilder } from '../store/builder/store-builder.js';

/** The disk space for the data that a builder holds in memory and has yet to write. */
const SPILL_ROOM_BYTES = 2 * MIB;
/** With less room than this, a builder holds only little in memory, so that it cannot overrun the reserve. */
const AMPLE_ROOM_BYTES = 96 * MIB;

/** A builder in the data directory, which throws DISK_FULL rather than use the disk's reserve. */
export class GuardedBuilder extends StoreBuilder {
  constructor(
    directory: string,
    private readonly disk: DiskSpace,
  ) {
    super(directory);
  }

  override async spill(): Promise<void> {
    this.disk.checkScratch(SPILL_ROOM_BYTES);
    await super.spill(this.disk.roomBytes < AMPLE_ROOM_BYTES ? SPILL_ROOM_BYTES / 2 : undefined);
  }

  protected override guarded(reader: Reader): Reader {
    return this.disk.whileRoom(reader);
  }
}

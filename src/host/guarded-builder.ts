import { MIB } from '../base/limits.js';
import type { DiskSpace } from '../storage/disk-space.js';
import type { Reader } from '../storage/key-value.js';
import { StoreBuilder } from '../store/store-builder.js';

/** The disk space for the data that a builder holds in memory and has yet to write. */
const SPILL_ROOM_BYTES = 2 * MIB;
/** The disk space that a builder needs in bulk mode, in which it holds far more in memory. */
const BULK_ROOM_BYTES = 96 * MIB;

/** A builder in the data directory, which throws DISK_FULL rather than use the disk's reserve. */
export class GuardedBuilder extends StoreBuilder {
  private mayBeInBulk = false;

  constructor(
    directory: string,
    private readonly disk: DiskSpace,
  ) {
    super(directory);
  }

  override async startBulk(): Promise<void> {
    this.mayBeInBulk = true;
    await super.startBulk();
  }

  override async spill(): Promise<void> {
    this.disk.checkScratch(SPILL_ROOM_BYTES);
    if (this.mayBeInBulk && this.disk.roomBytes < BULK_ROOM_BYTES) {
      this.mayBeInBulk = false;
      await this.settle();
    }
    await super.spill();
  }

  protected override guarded(reader: Reader): Reader {
    return this.disk.whileRoom(reader);
  }
}

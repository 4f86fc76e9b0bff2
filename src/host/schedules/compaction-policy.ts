import { MIB } from '../../base/limits.js';
import type { FileUsage } from '../../storage/lmdb/lmdb-file.js';

/** A gain below this size is not worth a flush or a compaction. */
const WORTHWHILE_BYTES = MIB;
/** The free pages that flushes keep cycling through, and that a busy store would take back at once. */
const WORKING_BYTES = 64 * MIB;

// A look is one call of `advise`, made once a second. Times are counted in looks, so that a step of the wall clock
// changes nothing.
const IDLE_LOOKS = 5;
const MAX_UNFLUSHED_LOOKS = 60;
const FIRST_PATIENCE_LOOKS = 10;
const LAST_PATIENCE_LOOKS = 3600;
/** A compaction was wasted if the file grows back to this share of its old size. */
const REGROWN_SHARE = 3 / 4;
/** A compaction has paid off if the file has not grown back after this long. */
const LASTING_LOOKS = 3600;

/** What the schedule measures of one store, once a second. */
export interface Look extends FileUsage {
  readonly bufferedBytes: number;
  readonly writeCount: number;
  readonly isDiskFull: boolean;
}

/** Decides when one store's space should go back to the file system. */
export class CompactionPolicy {
  private writeCount = 0;
  private idleLooks = 0;
  private unflushedLooks = 0;
  private wastefulLooks = 0;
  private patienceLooks = FIRST_PATIENCE_LOOKS;
  /** The size of the file that was last compacted, until it is known whether that paid off. */
  private compactedBytes: number | undefined;
  private looksSinceCompaction = 0;
  private hasFailed = false;

  advise({
    fileBytes,
    usedBytes,
    bufferedBytes,
    writeCount,
    isDiskFull,
  }: Look): 'flush' | 'compact' | undefined {
    this.idleLooks = writeCount === this.writeCount ? this.idleLooks + 1 : 0;
    this.writeCount = writeCount;
    this.unflushedLooks = bufferedBytes > 0 ? this.unflushedLooks + 1 : 0;
    this.judgeCompaction(fileBytes);

    const isUrgent = isDiskFull && !this.hasFailed;
    const isIdle = this.idleLooks >= IDLE_LOOKS;
    const leastGainBytes = isIdle || isUrgent ? WORTHWHILE_BYTES : WORKING_BYTES;
    // A compaction copies all live data, so the gain must be in proportion to that data.
    const isWasteful =
      fileBytes - usedBytes >= Math.max(isUrgent ? usedBytes / 4 : usedBytes, leastGainBytes);
    this.wastefulLooks = isWasteful ? this.wastefulLooks + 1 : 0;
    if (this.wastefulLooks >= (isUrgent ? 1 : this.patienceLooks)) return 'compact';

    // A few buffered deletes can free most of the file, and only a flush reveals that.
    const isStale = isDiskFull || this.unflushedLooks >= (isIdle ? IDLE_LOOKS : MAX_UNFLUSHED_LOOKS);
    if (bufferedBytes === 0 || !isStale || fileBytes + bufferedBytes < WORTHWHILE_BYTES) return undefined;
    this.unflushedLooks = 0;
    return 'flush';
  }

  /** Records an attempt to compact. `fileBytes` is the file's size before the attempt. */
  noteCompaction(fileBytes: number, hasFailed: boolean): void {
    this.hasFailed = hasFailed;
    this.compactedBytes = fileBytes;
    this.looksSinceCompaction = 0;
    this.wastefulLooks = 0;
  }

  /** Each compaction that failed or was soon undone doubles the wait, so a store that refills is left alone. */
  private judgeCompaction(fileBytes: number): void {
    if (this.compactedBytes === undefined) return;
    if (fileBytes >= REGROWN_SHARE * this.compactedBytes)
      this.patienceLooks = Math.min(LAST_PATIENCE_LOOKS, 2 * this.patienceLooks);
    else if (++this.looksSinceCompaction >= LASTING_LOOKS) this.patienceLooks = FIRST_PATIENCE_LOOKS;
    else return;
    this.compactedBytes = undefined;
  }
}

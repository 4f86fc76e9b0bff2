import type { Pace } from './lmdb/lmdb-file.js';
import type { BufferSize, WriteBufferManager } from './write-buffer-manager.js';

/** Tells the write buffer manager how far one flush has come, so that it can let writers go on. */
export class FlushProgress {
  private writtenKeys = 0;
  private reported: BufferSize = { memoryBytes: 0, journalBytes: 0 };

  constructor(
    private readonly writeBuffers: WriteBufferManager,
    private readonly size: BufferSize,
    private readonly keyCount: number,
  ) {
    writeBuffers.flushStarted(size);
  }

  countKey(): void {
    this.writtenKeys++;
  }

  readonly pace: Pace = () => {
    this.report(this.writtenKeys / this.keyCount);
    return this.writeBuffers.paceFlush();
  };

  /** Call it even if the flush failed. */
  end(): void {
    this.report(1);
    this.writeBuffers.flushEnded(this.size);
  }

  private report(share: number): void {
    const { size, reported } = this;
    this.reported = {
      memoryBytes: Math.floor(share * size.memoryBytes),
      journalBytes: Math.floor(share * size.journalBytes),
    };
    this.writeBuffers.flushAdvanced({
      memoryBytes: this.reported.memoryBytes - reported.memoryBytes,
      journalBytes: this.reported.journalBytes - reported.journalBytes,
    });
  }
}

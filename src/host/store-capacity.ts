import type { Logger } from 'pino';
import { addressSpaceRefusal, mapsThatFit } from '../storage/lmdb/address-space.js';
import { OpenFiles } from './open-files.js';

/**
 * Checks how many stores fit within the operating system's limits on this process. Create it before any store opens.
 */
export class StoreCapacity {
  private readonly maps = mapsThatFit();
  private readonly openFiles: OpenFiles;

  constructor(countStores: () => number, log: Logger) {
    this.openFiles = new OpenFiles(countStores, log);
  }

  /** Throws unless `count` stores fit. Keeps room for one more data file, unless only one fits at all. */
  checkStores(count: number): void {
    if (count > this.openFiles.maxStores) throw this.openFiles.refusal();
    if (count > (this.maps > 1 ? this.maps - 1 : this.maps)) throw addressSpaceRefusal();
  }

  /** Throws unless `count` data files fit, including those that are being built to replace or compact a store. */
  checkDataFiles(count: number): void {
    if (count > this.openFiles.maxStores + 1) throw this.openFiles.refusal();
    if (count > this.maps) throw addressSpaceRefusal();
  }

  close(): void {
    this.openFiles.close();
  }
}

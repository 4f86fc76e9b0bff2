import type { Logger } from 'pino';
import { addressSpaceRefusal, mapsThatFit } from '../storage/lmdb/address-space.js';
import { OpenFiles } from './open-files.js';

/** How many stores the operating system's limits on this process have room for. Make it before any store opens. */
export class StoreCapacity {
  private readonly maps = mapsThatFit();
  private readonly openFiles: OpenFiles;

  constructor(countStores: () => number, log: Logger) {
    this.openFiles = new OpenFiles(countStores, log);
  }

  /** Throws unless that many stores fit. Room for one more data file stays free, unless only one fits at all. */
  checkStores(count: number): void {
    if (count > this.openFiles.maxStores) throw this.openFiles.refusal();
    if (count > (this.maps > 1 ? this.maps - 1 : this.maps)) throw addressSpaceRefusal();
  }

  /** Throws unless that many data files fit: those of stores, and those built to replace or compact one. */
  checkDataFiles(count: number): void {
    if (count > this.openFiles.maxStores + 1) throw this.openFiles.refusal();
    if (count > this.maps) throw addressSpaceRefusal();
  }

  close(): void {
    this.openFiles.close();
  }
}

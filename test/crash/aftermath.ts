import { rmSync, statSync } from 'node:fs';
import { InProcessServer } from '../support/in-process.js';
import { ManualClock } from '../support/manual-clock.js';
import type { RawClient } from '../support/raw-client.js';
import { type Luck, ModelDisk } from './power-cut.js';
import type { Shim } from './shim.js';

/** A second server, which starts on what a power cut would have left of the traced one's disk. */
export class Aftermath {
  static async of({ root }: Shim): Promise<Aftermath> {
    const disk = new ModelDisk(root, statSync(root, { bigint: true }).ino);
    return new Aftermath(disk, await InProcessServer.start({}, new ManualClock(Date.now())));
  }

  private constructor(
    readonly disk: ModelDisk,
    private readonly server: InProcessServer,
  ) {}

  async boot(luck: Luck): Promise<RawClient> {
    const { server, disk } = this;
    await server.stop();
    rmSync(server.dataDirectory, { recursive: true });
    disk.cutPower(server.dataDirectory, luck);
    await server.start();
    return server.client;
  }
}

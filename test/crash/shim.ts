import { execFileSync } from 'node:child_process';
import { readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { Fixture } from '../server/fixture.js';
import { testDirectory } from '../support/storage.js';

const CONTROL_BYTES = 128;
const FAULTS = { SIGKILL: 0, STALL_AND_KILL: -1, EIO: constants.errno.EIO, ENOSPC: constants.errno.ENOSPC };

/** The test's side of shim.c, which it compiles with `cc`. */
export class Shim {
  /** The server's directory. The shim sees all calls under it. */
  readonly root = realpathSync(testDirectory());
  private readonly directory = testDirectory();
  readonly trace = join(this.directory, 'trace');
  private readonly control = join(this.directory, 'control');

  startServer({ isTraced = false } = {}): Promise<Fixture> {
    const library = join(this.directory, 'shim.so');
    const flags = ['-shared', '-fPIC', '-pthread', '-U_FORTIFY_SOURCE'];
    execFileSync('cc', [...flags, '-o', library, join(import.meta.dirname, 'shim.c')]);
    writeFileSync(this.control, Buffer.alloc(CONTROL_BYTES));
    writeFileSync(this.trace, '');
    const env = {
      LD_PRELOAD: library,
      SHIM_ROOT: this.root,
      SHIM_CONTROL: this.control,
      ...(isTraced && { SHIM_TRACE: this.trace }),
      // Calls through io_uring would pass the shim by.
      UV_USE_IO_URING: '0',
    };
    return Fixture.forTest({ directory: this.root, env });
  }

  /** The fault takes the place of the Nth call from now whose path has `pathPart` in it. */
  arm(fault: keyof typeof FAULTS, nth: number, pathPart = ''): void {
    const control = Buffer.alloc(CONTROL_BYTES);
    control.writeInt32LE(FAULTS[fault], 4);
    control.write(pathPart, 8);
    // The count comes last, so that the shim never acts on half of this.
    writeFileSync(this.control, control, { flag: 'r+' });
    writeFileSync(this.control, new Int32Array([nth]), { flag: 'r+' });
  }

  /** Says whether the fault has struck. */
  disarm(): boolean {
    const hasStruck = readFileSync(this.control).readInt32LE() === 0;
    this.arm('EIO', -1);
    return hasStruck;
  }
}

// Loaded into a server with --import. While a file named after a call exists in FAULT_DIRECTORY, that call fails.
import fs from 'node:fs';
import { join } from 'node:path';

function failIfAsked(syscall, code) {
  if (!fs.existsSync(join(process.env.FAULT_DIRECTORY, syscall))) return;
  throw Object.assign(new Error(`${code}: injected`), { code, syscall });
}

const handle = await fs.promises.open(import.meta.filename);
await handle.close();
const handles = Object.getPrototypeOf(handle);
const { datasync, sync } = handles;
Object.assign(handles, {
  async datasync() {
    failIfAsked('fdatasync', 'EIO');
    return datasync.call(this);
  },
  async sync() {
    failIfAsked('fsync', 'ENOSPC');
    return sync.call(this);
  },
});

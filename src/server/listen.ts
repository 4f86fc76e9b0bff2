import { lstat, stat, unlink } from 'node:fs/promises';
import { connect } from 'node:net';
import { dirname, resolve } from 'node:path';
import { messageOf, quote } from '../base/errors.js';

/** The kernel would silently truncate a longer path. macOS has the lower limit. */
const MAX_SOCKET_PATH_BYTES = process.platform === 'linux' ? 107 : 103;

export type Address = { readonly path: string } | { readonly host: string; readonly port: number };

export function parseAddress(text: string): Address {
  const path = /^unix:(?:\/\/(?=\/))?(.+)$/.exec(text)?.[1];
  if (path !== undefined) return { path: resolve(path) };
  const [, host, port] = /^([\w.-]+|\[[\da-fA-F:.]+\]):(\d{1,5})$/.exec(text) ?? [];
  if (host !== undefined && Number(port) < 65536) return { host, port: Number(port) };
  throw new Error(`${quote(text)} is not an address. Write host:port or unix:PATH.`);
}

export function formatAddress(address: Address): string {
  return 'path' in address ? `unix:${address.path}` : `${address.host}:${address.port}`;
}

/** Calls `bind`, which resolves to the bound port. Returns the bound address, so port 0 becomes the real port. */
export async function listen(address: Address, bind: () => Promise<number>): Promise<Address> {
  try {
    if ('path' in address) await freeSocket(address.path);
    const port = await bind();
    return 'path' in address ? address : { ...address, port };
  } catch (cause) {
    throw new Error(`Cannot listen on ${quote(formatAddress(address))}: ${messageOf(cause)}`, { cause });
  }
}

/** Checks a socket's path, and removes the socket that a killed server has left there. */
async function freeSocket(path: string): Promise<void> {
  if (Buffer.byteLength(path) > MAX_SOCKET_PATH_BYTES) {
    throw new Error(`a socket's path has at most ${MAX_SOCKET_PATH_BYTES} bytes`);
  }
  // libuv would report a missing directory as a lack of permission.
  await stat(dirname(path));
  const found = await lstat(path).catch(() => undefined);
  if (!found) return;
  if (!found.isSocket()) throw new Error('a file that is not a socket is in the way');
  if (!(await isAbandoned(path))) throw new Error('another server listens there');
  await unlink(path);
}

function isAbandoned(path: string): Promise<boolean> {
  return new Promise((answer) => {
    const probe = connect(path)
      .on('connect', () => {
        probe.destroy();
        answer(false);
      })
      .on('error', (error: NodeJS.ErrnoException) => answer(error.code === 'ECONNREFUSED'));
  });
}

// Replays the shim's trace on a model of a disk that keeps only what it has promised to keep. Until a file's
// sync, each sector of each write may be lost. Until a directory's sync, each change of a name may be, in any
// order. What a failed sync was to store is never safe, since Linux does not try it again.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';

const KINDS = [
  'file',
  'directory',
  'renamed',
  'removed',
  'wrote',
  'wroteDurably',
  'resized',
  'synced',
  'syncFailed',
  'sent',
] as const;
const HEADER_BYTES = 24;
const SECTOR_BYTES = 512;

export interface Call {
  readonly kind: (typeof KINDS)[number];
  /** Its offset in the trace, which serves as its time. */
  readonly at: number;
  readonly inode: bigint;
  readonly number: number;
  readonly payload: Buffer;
}

/** Whether something that was not synced is on the disk after all. */
export type Luck = () => boolean;

interface Change {
  readonly call: Call;
  fate: 'unsynced' | 'safe' | 'abandoned';
  readonly name?: string;
  readonly target?: Inode;
}

interface Inode {
  readonly isDirectory: boolean;
  readonly changes: Change[];
  /** A directory's names, as the running system sees them. */
  readonly names: Map<string, Inode>;
}

const newInode = (isDirectory: boolean): Inode => ({ isDirectory, changes: [], names: new Map() });

export function readTrace(path: string): Call[] {
  const trace = readFileSync(path);
  const calls: Call[] = [];
  for (let at = 0, end = 0; at + HEADER_BYTES <= trace.length; at = end) {
    end = at + HEADER_BYTES + trace.readUInt32LE(at + 4);
    if (end > trace.length) break;
    calls.push({
      kind: KINDS[trace.readUInt32LE(at)],
      at,
      inode: trace.readBigUInt64LE(at + 8),
      number: Number(trace.readBigUInt64LE(at + 16)),
      payload: trace.subarray(at + HEADER_BYTES, end),
    });
  }
  return calls;
}

export class ModelDisk {
  private readonly top = newInode(true);
  private readonly inodes = new Map<bigint, Inode>();

  constructor(
    private readonly root: string,
    rootInode: bigint,
  ) {
    this.inodes.set(rootInode, this.top);
  }

  apply(call: Call): void {
    const { kind, inode, payload } = call;
    switch (kind) {
      case 'file':
      case 'directory':
        this.inodes.set(inode, newInode(kind === 'directory'));
        this.setName(call, payload.toString(), this.inodes.get(inode));
        break;
      case 'renamed': {
        const [from, to] = payload.toString().split('\n');
        this.setName(call, to, this.find(from));
        this.setName(call, from, undefined);
        break;
      }
      case 'removed':
        this.setName(call, payload.toString(), undefined);
        break;
      case 'wrote':
      case 'wroteDurably':
      case 'resized':
        this.inodes.get(inode).changes.push({ call, fate: kind === 'wroteDurably' ? 'safe' : 'unsynced' });
        break;
      case 'synced':
      case 'syncFailed': {
        const { isDirectory, changes } = this.inodes.get(inode);
        if (isDirectory && kind === 'syncFailed') break;
        for (const change of changes) {
          if (change.fate === 'unsynced' && change.call.at < call.number)
            change.fate = kind === 'synced' ? 'safe' : 'abandoned';
        }
      }
    }
  }

  /** Writes what a power cut at this moment could leave of the data directory. */
  cutPower(destination: string, luck: Luck): void {
    const data = survivingNames(this.top, luck).get('data');
    if (data) writeOut(data, destination, luck);
  }

  private find(path: string): Inode {
    const steps = relative(this.root, path).split('/').filter(Boolean);
    return steps.reduce((directory, name) => directory.names.get(name), this.top);
  }

  private setName(call: Call, path: string, target: Inode | undefined): void {
    const { names, changes } = this.find(dirname(path));
    names.set(basename(path), target);
    changes.push({ call, fate: 'unsynced', name: basename(path), target });
  }
}

function writeOut(inode: Inode, path: string, luck: Luck): void {
  if (!inode.isDirectory) {
    writeFileSync(path, survivingBytes(inode, luck));
    return;
  }
  mkdirSync(path);
  for (const [name, child] of survivingNames(inode, luck)) if (child) writeOut(child, join(path, name), luck);
}

function survivingNames({ changes }: Inode, luck: Luck): Map<string, Inode | undefined> {
  return new Map(
    changes.filter(({ fate }) => fate === 'safe' || luck()).map(({ name, target }) => [name, target]),
  );
}

function survivingBytes({ changes }: Inode, luck: Luck): Buffer {
  const bytes = Buffer.alloc(
    changes.reduce((most, { call }) => Math.max(most, call.number + call.payload.length), 0),
  );
  let size = 0;
  for (const { call, fate } of changes) {
    const { kind, number: start, payload } = call;
    const end = start + payload.length;
    const lasts = () => fate === 'safe' || luck();
    if (kind === 'resized' && lasts()) {
      bytes.fill(0, start);
      size = start;
    }
    for (let from = start, to = 0; from < end; from = to) {
      to = Math.min(end, from - (from % SECTOR_BYTES) + SECTOR_BYTES);
      if (!lasts()) continue;
      payload.copy(bytes, from, from - start, to - start);
      size = Math.max(size, to);
    }
  }
  return bytes.subarray(0, size);
}

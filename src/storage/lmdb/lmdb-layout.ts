// The layout of LMDB's data file: 64 bits, little-endian, data version 2.
export const PAGE = {
  number: 0,
  commit: 8,
  flags: 18,
  pointerBytes: 20,
  nodesStart: 22,
  headerBytes: 24,
} as const;
export const KIND = { branch: 1, leaf: 2, overflow: 4, meta: 8, mask: 0x6f } as const;
export const META = {
  magic: 24,
  version: 28,
  pageBytes: 48,
  dataTree: 96,
  lastPage: 144,
  commit: 152,
  bytes: 168,
} as const;
export const TREE = { depth: 6, branchPages: 8, leafPages: 16, entries: 32, root: 40 } as const;
export const NODE = { flags: 4, keyBytes: 6, headerBytes: 8, isBig: 1 } as const;
export const META_PAGES = 2;

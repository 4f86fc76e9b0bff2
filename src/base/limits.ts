export const KIB = 1024;
export const MIB = 1024 * KIB;

/** What clients may ask for. `docs/errors-and-limits.md` lists the same. */
export const LIMITS = {
  nameLength: 200,
  /** Key, namespace and map key together. Encoded, they must fit LMDB's 1,978 bytes. */
  keyBytes: 1600,
  valueBytes: 3 * MIB,
  requestBytes: 16 * MIB,
  /** Leaves room for framing under the 4 MiB that gRPC clients accept by default. */
  responseBytes: 4 * MIB - KIB,
  /** Values in an append or a replace, and tokens in an acknowledgement. */
  itemsPerOperation: 65_536,
  transactionBytes: 32 * MIB,
  transactionMs: 60_000,
  /** Of all open transactions of a server together. */
  openTransactionBytes: 256 * MIB,
  /** Unary calls and streams that are open at once. */
  calls: 8192,
  /** Of requests and of responses not yet sent. At twice this, the calls that have held theirs longest are cut. */
  bytesInFlight: 128 * MIB,
  stores: 1024,
  statesPerStore: 1024,
  watermarkInputs: 1024,
  positions: 4096,
  /** Of a source's, a watermark input's or a codec's name. */
  labelBytes: 256,
  ownerIdBytes: 64,
  /** Of one store, and the most checkpoints that retention can be told to keep: its manifest lists them all. */
  savepoints: 256,
  /** Snapshots and restores under way, each of which takes scratch space. */
  transfers: 16,
} as const;

/** A page ends at whichever of these comes first, but always has room for one entry. */
export const PAGE = {
  entries: 4096,
  bytes: MIB,
} as const;

export const DEFAULT_FUTURE_MS = 3_600_000;

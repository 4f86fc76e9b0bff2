export const KIB = 1024;
export const MIB = 1024 * KIB;

/** The limits on what clients may ask for. Keep `docs/reference/errors-and-limits.md` in step with them. */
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
  /** The size of all open transactions of a server together. */
  openTransactionBytes: 256 * MIB,
  /** Unary calls and streams that are open at once. */
  calls: 8192,
  /**
   * The size of all requests and unsent responses. At twice this, the server ends the calls that have held their bytes
   * longest.
   */
  bytesInFlight: 128 * MIB,
  stores: 1024,
  statesPerStore: 1024,
  watermarkInputs: 1024,
  panesPerWindow: 16_384,
  /** The hopping windows that one late write can fire. */
  refiredWindows: 100,
  /** A record that waits for the watermark, in its client's encoding. */
  payloadBytes: 3_000_000,
  positions: 4096,
  /** A job whose outbox holds this much waits for its sink. */
  outboxBytes: 64 * MIB,
  /** The length of the name of a source, a watermark input or a codec. */
  labelBytes: 256,
  ownerIdBytes: 64,
  /** Savepoints per store, and also the most checkpoints that retention can keep. The manifest lists them all. */
  savepoints: 256,
  /** Snapshots, restores and verifications under way. Each takes scratch space or an LMDB reader slot. */
  transfers: 16,
} as const;

/** A page of results ends at whichever limit it reaches first, but always has room for one entry. */
export const PAGE = {
  entries: 4096,
  bytes: MIB,
} as const;

/** How far ahead of the wall clock an event time may be, by default. */
export const DEFAULT_FUTURE_MS = 3_600_000;

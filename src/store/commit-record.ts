// The one record that every commit rewrites.
import { ByteReader, ByteWriter } from '../base/bytes.js';
import { metaKey } from '../state/encoding/keys.js';
import type { Reader, Writer } from '../storage/key-value.js';

const KEY = metaKey('commit');

export interface CommitRecord {
  /** The last reading of the store's processing time. */
  readonly clockMs: number;
  /** Counts the commits that changed something. */
  readonly revision: number;
  /** When an operation last changed something, on the wall clock. Cleanup does not count. */
  readonly lastWriteMs: number | undefined;
  /**
   * The revision of the last write that no source can replay: a write made with no owner, or by an owner that
   * stores no positions.
   */
  readonly unreplayableRevision: number;
}

export const BEFORE_FIRST_COMMIT: CommitRecord = {
  clockMs: 0,
  revision: 0,
  lastWriteMs: undefined,
  unreplayableRevision: 0,
};

export function loadCommitRecord(reader: Reader): CommitRecord {
  const record = reader.get(KEY);
  if (!record) return BEFORE_FIRST_COMMIT;
  const fields = new ByteReader(record);
  return {
    clockMs: fields.double(),
    revision: fields.varint(),
    unreplayableRevision: fields.varint(),
    lastWriteMs: fields.isAtEnd ? undefined : fields.double(),
  };
}

export function saveCommitRecord(
  writer: Writer,
  { clockMs, revision, unreplayableRevision, lastWriteMs }: CommitRecord,
): void {
  const fields = new ByteWriter(32).double(clockMs).varint(revision).varint(unreplayableRevision);
  if (lastWriteMs !== undefined) fields.double(lastWriteMs);
  writer.put(KEY, fields.written());
}

// What the runtime keeps in a store besides positions and clocks. It is JSON in a union list, so that snapshots carry
// it, and each store of a rescale gets what all the old ones knew.
import { z } from 'zod';
import { NO_BYTES } from '../../base/bytes.js';
import { EbbError, quote } from '../../base/errors.js';
import { EMPTY_SLICE, Slice } from '../../base/slices/slice.js';
import { Cell } from '../../state/cell.js';
import { cellKey } from '../../state/encoding/keys.js';
import { replace } from '../../state/operations/lists.js';
import type { Action, Operation, Outcome, Range, Result } from '../../state/operations/operation.js';
import { range } from '../../state/operations/ranges.js';
import { parseDescriptor } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';

const DECLARED = {
  name: 'ebbstore.worker',
  kind: { type: 'list', maxLength: 0 },
  timeDomain: 'processing',
  scope: 'operator-union',
  notifyOnExpiry: false,
  codec: 'json',
};
export const PROGRESS_STATE = parseDescriptor(DECLARED);

/** Keys and namespaces have one character for each byte. */
const followUpsSchema = z.object({
  key: z.string(),
  originId: z.string(),
  outputs: z.int(),
  watermarkMs: z.int(),
  passedMs: z.int(),
  clockMs: z.int(),
  timers: z.array(z.tuple([z.int(), z.string()])),
});

/** Format 1 has only `highestMs` of these. */
const progressSchema = z.object({
  /** Each input's highest time. */
  highestMs: z.array(z.tuple([z.string(), z.int()])),
  /** The names that the job had, by which a rename is noticed. */
  states: z.array(z.string()).optional(),
  inputs: z.array(z.string()).optional(),
  /** Timers that a handler set for times already passed, and that have not all fired. */
  followUps: followUpsSchema.optional(),
  /** The time and key of the latest processing-time timer that has fired, and how many rounds of them there were. */
  fired: z.tuple([z.int(), z.string(), z.int()]).optional(),
});

export type SavedProgress = z.output<typeof progressSchema>;
export type SavedFollowUps = z.output<typeof followUpsSchema>;

/** Returns one element, or none for a new store, or one for each store that a rescale has merged. */
export function loadProgress(session: Session): SavedProgress[] {
  if (!session.metadata.states.has(PROGRESS_STATE.name)) return [];
  const saved: SavedProgress[] = [];
  let pageToken = NO_BYTES;
  do {
    const action: Range = { type: 'range', reverse: false, limit: 0, pageToken, countOnly: false };
    const page = run(session, action, (cell, operation) => range(cell, operation, action));
    if (page.type !== 'page') break;
    saved.push(...page.entries.map(({ content }) => parse(content.toString())));
    pageToken = page.nextPageToken;
  } while (pageToken.length > 0);
  return saved;
}

export function saveProgress(session: Session, saved: readonly SavedProgress[]): void {
  const values = saved.map((each) => Slice.of(Buffer.from(JSON.stringify(each))));
  run(session, { type: 'replace', values }, (cell, operation) => replace(cell, operation, values));
}

function parse(text: string): SavedProgress {
  try {
    return progressSchema.parse(JSON.parse(text));
  } catch (cause) {
    const message = `State ${quote(PROGRESS_STATE.name)} holds something that no worker wrote. Drop that state.`;
    throw new EbbError('DESCRIPTOR_MISMATCH', message, {}, { cause });
  }
}

function run(session: Session, action: Action, work: (cell: Cell, operation: Operation) => Outcome): Result {
  const state = session.state(PROGRESS_STATE.name);
  const operation = { state: state.name, key: EMPTY_SLICE, namespace: EMPTY_SLICE, peek: false, action };
  let outcome = work(new Cell(session, state, cellKey(state.id, operation)), operation);
  while (outcome.type === 'unfinished') outcome = outcome.resume();
  return outcome;
}

import { EbbError, quote } from '../../base/errors.js';
import { lastEpoch, type Ownership } from '../../state/metadata.js';
import type { Session } from '../../state/session.js';
import { applyDeclaration, type Declaration, planChanges } from '../declare.js';
import { type ResumePoint, resumePoint } from '../describe.js';
import type { Store } from '../store.js';
import { Owner } from './owner.js';

export interface ClaimRequest {
  readonly declaration: Declaration;
  /** The owner's id in hexadecimal. Empty for an owner that will never resume. */
  readonly ownerId: string;
  /** Succeed only if the last claim had the same id. */
  readonly resume: boolean;
  /** Changes the store before the declaration is applied, or throws to refuse the claim. It is first tried out. */
  prepare?(session: Session): void;
}

export interface Claim extends ResumePoint {
  readonly owner: Owner;
  readonly epoch: number;
}

/** Makes the caller the store's only writer, at an epoch of at least `minEpoch`. */
export async function claim(store: Store, request: ClaimRequest, minEpoch = 0): Promise<Claim> {
  // A claim that is going to be refused must not disturb the owner.
  const fence = (): void => {
    checkResume(store.name, store.metadata.ownership, request);
    const trial = store.latest();
    request.prepare?.(trial);
    planChanges(trial.metadata, request.declaration);
    store.owner?.end(fenced(store.name));
  };
  fence();
  const claimed = await store.withLock(async (lock) => {
    // Another claim may have come first while this one waited.
    fence();
    if (request.prepare) lock.begin('maintenance').run(request.prepare);
    await applyDeclaration(lock, request.declaration);
    const epoch = Math.max(lastEpoch(store.metadata.ownership) + 1, minEpoch);
    const point = lock.begin('maintenance').run((session) => {
      session.change({ ownership: { epoch, ownerId: request.ownerId } });
      return resumePoint(session);
    });
    const owner = new Owner(store);
    store.owner = owner;
    return point.map((resumeAt) => ({ owner, epoch, ...resumeAt }));
  });
  return claimed.whenDurable();
}

export function checkResume(
  store: string,
  last: Ownership | undefined,
  { resume, ownerId }: ClaimRequest,
): void {
  if (!resume || last?.ownerId === ownerId) return;
  throw new EbbError(
    'FENCED',
    `The store ${quote(store)} was claimed by another, released or dropped since this owner's claim. Stop working on it.`,
  );
}

export function fenced(store: string): EbbError {
  return new EbbError('FENCED', `Another owner has claimed the store ${quote(store)}. Stop working on it.`);
}

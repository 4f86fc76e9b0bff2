// What Open does to a store that exists: adds states, and changes descriptors and options.

import { isDeepStrictEqual } from 'node:util';
import { EbbError, quote } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import type { StoreMetadata } from '../state/metadata.js';
import { capOf, type Descriptor, type State, type StoreOptions } from '../state/schema/descriptor.js';
import { CODEC_FIELDS, clashingCodec, clashingKind, mismatch } from '../state/schema/mismatch.js';
import type { Session } from '../state/session.js';
import { setInputs } from '../state/timers/watermarks.js';
import { indexAll, type Pass, trim } from '../state/ttl/descriptor-changes.js';
import { sweep } from '../state/ttl/sweep.js';
import type { Key } from '../storage/key-value.js';
import { SLICE_WORK } from './maintenance/slices.js';
import type { Store } from './store.js';
import type { WriteLock } from './transactions/write-lock.js';

const MIGRATE =
  'Declare the stored codec, or migrate the entries with `ebbstore export` and `ebbstore import`. ' +
  'If the new codec reads the old bytes, `ebbstore relabel` changes only the name.';

export interface Declaration {
  readonly states: readonly Descriptor[];
  readonly options: StoreOptions | undefined;
  /** Apply what differs, instead of refusing it. */
  readonly update: boolean;
  /** Like `update`, for the watermark inputs alone. */
  readonly updateInputs?: boolean;
}

/** What a declaration is compared with. A store that exists only as a checkpoint has no statistics. */
type Schema = Pick<StoreMetadata, 'states' | 'options'> & Partial<Pick<StoreMetadata, 'statistics'>>;

interface Plan {
  readonly added: readonly Descriptor[];
  readonly changed: readonly State[];
  readonly options: StoreOptions | undefined;
}

export async function declare(store: Store, declaration: Declaration): Promise<void> {
  const { added, changed, options } = planChanges(store.metadata, declaration);
  if (added.length > 0 || changed.length > 0 || options) {
    await store.withAdminLock((lock) => applyDeclaration(lock, declaration));
  }
}

export async function applyDeclaration(lock: WriteLock, declaration: Declaration): Promise<void> {
  const plan = planChanges(lock.store.metadata, declaration);
  for (const { name, ttl } of plan.changed) {
    const stored = lock.store.metadata.states.get(name) as State;
    if (ttl && !stored.ttl) await runPass(lock, stored, indexAll);
  }
  await lock.maintainInSlices((session) => {
    // Entries that have expired under the old rules are removed no later than the commit that changes the
    // rules, so they cannot come back.
    const isSwept = plan.changed.every(({ name }) =>
      sweep(session, session.state(name), { workLimit: SLICE_WORK }),
    );
    if (isSwept) applyPlan(session, plan);
    return isSwept;
  });
  await finishTrimming(lock);
}

/** Trims the lists whose cap was lowered. After a restart, it must run before any other write. */
export async function finishTrimming(lock: WriteLock): Promise<void> {
  for (const state of lock.store.metadata.states.values()) {
    if (state.isBeingTrimmed) await runPass(lock, state, trim);
  }
}

function runPass(lock: WriteLock, state: State, pass: Pass): Promise<void> {
  let resumeAt: Key | undefined = '';
  return lock.maintainInSlices((session) => {
    resumeAt = pass(session, state, resumeAt ?? '', SLICE_WORK);
    return resumeAt === undefined;
  });
}

export function addState(session: Session, descriptor: Descriptor): State {
  if (session.metadata.states.size >= LIMITS.statesPerStore) throw tooManyStates();
  const state = { ...descriptor, id: session.changeCounters().nextStateId++, isBeingTrimmed: false };
  session.setState(state);
  return state;
}

/** Returns the changes that the declaration asks for, or throws if it cannot be applied. */
export function planChanges(
  metadata: Schema,
  { states, options, update, updateInputs = false }: Declaration,
): Plan {
  const added = states.filter(({ name }) => !metadata.states.has(name));
  if (metadata.states.size + added.length > LIMITS.statesPerStore) throw tooManyStates();
  const changed = states.flatMap((wanted) => {
    const stored = metadata.states.get(wanted.name);
    return (stored && changedState(stored, wanted, update, isEmpty(metadata, stored))) ?? [];
  });
  return {
    added,
    changed,
    options: options && changedOptions(metadata.options, options, update || updateInputs),
  };
}

function changedState(
  stored: State,
  wanted: Descriptor,
  update: boolean,
  isEmpty: boolean,
): State | undefined {
  const refuse = (field: keyof Descriptor, remedy: string): EbbError =>
    mismatch(`State ${quote(stored.name)}`, field, stored[field], wanted[field], remedy);
  const differs = (field: keyof Descriptor): boolean => !isDeepStrictEqual(stored[field], wanted[field]);

  const fixed =
    clashingKind(stored, wanted) ??
    (['timeDomain', 'scope', 'notifyOnExpiry', 'expiresWhole'] as const).find(differs);
  if (fixed) throw refuse(fixed, 'That cannot change: drop the state, or use a new name.');

  // Only an empty state may change its codec's name, since clients would misread existing bytes.
  const mayRelabel = update && isEmpty;
  const clash = clashingCodec(stored, wanted);
  if (clash && !mayRelabel) throw refuse(clash, MIGRATE);
  const labels = {
    codec: (mayRelabel && wanted.codec) || stored.codec,
    mapKeyCodec: (mayRelabel && wanted.mapKeyCodec) || stored.mapKeyCodec,
  };

  const changed = (['kind', 'ttl'] as const).find(differs);
  if (changed && !update) throw refuse(changed, 'Set `update` to change it.');
  if (!changed && CODEC_FIELDS.every((field) => labels[field] === stored[field])) return undefined;
  return { ...wanted, ...labels, id: stored.id, isBeingTrimmed: capOf(wanted) < capOf(stored) };
}

/** Whether the state is known to hold nothing. Returns false if there are no statistics. */
function isEmpty({ statistics }: Schema, { id }: State): boolean {
  const counts = statistics?.get(id);
  return counts?.entries === 0 && counts.queuedExpiries === 0;
}

function changedOptions(
  stored: StoreOptions,
  wanted: StoreOptions,
  update: boolean,
): StoreOptions | undefined {
  if (isDeepStrictEqual(stored, wanted)) return undefined;
  const field = stored.manualClock === wanted.manualClock ? 'watermarkInputs' : 'manualClock';
  if (field === 'watermarkInputs' && update) return wanted;
  const remedy = field === 'manualClock' ? 'That is fixed at creation.' : 'Set `update` to change it.';
  throw mismatch('The store', field, stored[field], wanted[field], remedy);
}

function applyPlan(session: Session, { added, changed, options }: Plan): void {
  for (const state of changed) session.setState(state);
  for (const descriptor of added) addState(session, descriptor);
  if (!options) return;
  session.change({ options });
  setInputs(session, session.metadata.progress.inputs);
}

export function tooManyStates(): EbbError {
  return new EbbError('LIMIT_REACHED', `A store holds at most ${LIMITS.statesPerStore} states. Drop some.`);
}

// What Open does to a store that exists: adds states, and changes descriptors and options.
import { isDeepStrictEqual } from 'node:util';
import { EbbError, quote } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { capOf, type Descriptor, fieldName, type State, type StoreOptions } from '../state/descriptor.js';
import type { Ledger } from '../state/ledger.js';
import type { Session } from '../state/session.js';
import { sweep } from '../state/sweep.js';
import { trim } from '../state/trim.js';
import { setInputs } from '../state/watermarks.js';
import type { Key } from '../storage/key-value.js';
import { SLICE_WORK } from './slices.js';
import type { Store } from './store.js';

export interface Declaration {
  readonly states: readonly Descriptor[];
  readonly options: StoreOptions | undefined;
  /** Apply what differs, instead of refusing it. */
  readonly update: boolean;
}

interface Plan {
  readonly added: readonly Descriptor[];
  readonly changed: readonly State[];
  readonly options: StoreOptions | undefined;
}

export async function declare(store: Store, declaration: Declaration): Promise<void> {
  const { added, changed, options } = planChanges(store.ledger, declaration);
  if (added.length > 0 || changed.length > 0 || options) {
    await store.inUnownedTurn(() => declareInTurn(store, declaration));
  }
}

export async function declareInTurn(store: Store, declaration: Declaration): Promise<void> {
  const plan = planChanges(store.ledger, declaration);
  await store.transactInSlices((session) => {
    // What has expired under the old rules goes in the same commit that changes them, so it cannot come back.
    const isSwept = plan.changed.every(({ name }) =>
      sweep(session, session.state(name), { workLimit: SLICE_WORK }),
    );
    if (isSwept) applyPlan(session, plan);
    return isSwept;
  });
  await finishTrimming(store);
}

/** Completes the lowering of caps. Needs the turn, and must come before any other write after a restart. */
export async function finishTrimming(store: Store): Promise<void> {
  for (const state of store.ledger.states.values()) {
    if (!state.isBeingTrimmed) continue;
    let resumeAt: Key | undefined = '';
    await store.transactInSlices((session) => {
      resumeAt = trim(session, state, resumeAt ?? '', SLICE_WORK);
      return resumeAt === undefined;
    });
  }
}

export function addState(session: Session, descriptor: Descriptor): State {
  if (session.ledger.states.size >= LIMITS.statesPerStore) throw tooManyStates();
  const state = { ...descriptor, id: session.changeCounters().nextStateId++, isBeingTrimmed: false };
  session.setState(state);
  return state;
}

/** Throws if the declaration cannot be applied. */
export function planChanges(ledger: Ledger, { states, options, update }: Declaration): Plan {
  const added = states.filter(({ name }) => !ledger.states.has(name));
  if (ledger.states.size + added.length > LIMITS.statesPerStore) throw tooManyStates();
  const changed = states.flatMap((wanted) => {
    const stored = ledger.states.get(wanted.name);
    return (stored && changedState(stored, wanted, update)) ?? [];
  });
  return { added, changed, options: options && changedOptions(ledger.options, options, update) };
}

function changedState(stored: State, wanted: Descriptor, update: boolean): State | undefined {
  const subject = `State ${quote(stored.name)}`;
  const codec = wanted.codec === '' || (stored.codec === '' && !update) ? stored.codec : wanted.codec;
  const isRecapped = stored.kind.type === 'list' && wanted.kind.type === 'list';
  const differs = (field: keyof Descriptor): boolean => !isDeepStrictEqual(stored[field], wanted[field]);
  const fixed = (['kind', 'timeDomain', 'scope', 'notifyOnExpiry'] as const).find(
    (field) => differs(field) && !(field === 'kind' && isRecapped),
  );
  if (fixed) {
    throw mismatch(
      subject,
      fixed,
      stored[fixed],
      wanted[fixed],
      'That cannot change: drop the state, or use a new name.',
    );
  }
  const field = codec === stored.codec ? (['kind', 'ttl'] as const).find(differs) : 'codec';
  if (!field) return undefined;
  if (!update) throw mismatch(subject, field, stored[field], wanted[field], 'Set `update` to change it.');
  return { ...wanted, codec, id: stored.id, isBeingTrimmed: capOf(wanted) < capOf(stored) };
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
  setInputs(session, session.ledger.progress.inputs);
}

function mismatch(
  subject: string,
  field: string,
  stored: unknown,
  wanted: unknown,
  remedy: string,
): EbbError {
  const show = (value: unknown): string => quote(JSON.stringify(value ?? 'none').replaceAll('"', ''));
  return new EbbError(
    'DESCRIPTOR_MISMATCH',
    `${subject} has ${fieldName(field)} ${show(stored)}, and not ${show(wanted)}. ${remedy}`,
  );
}

export function tooManyStates(): EbbError {
  return new EbbError('LIMIT_REACHED', `A store holds at most ${LIMITS.statesPerStore} states. Drop some.`);
}

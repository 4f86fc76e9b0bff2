// A state or an input that changes its name would silently start again from nothing. So a claim is refused if the job
// has lost one name and gained another, until it says what becomes of the old one.
import { EbbError, quote } from '../../base/errors.js';
import { OWN_PREFIX } from '../../base/names.js';
import { listPositions, renamePosition } from '../../state/positions.js';
import type { Session } from '../../state/session.js';
import type { Job } from './job.js';
import { loadProgress, type SavedProgress, saveProgress } from './saved-progress.js';

/** Applies the job's renames, which a second call finds done, and refuses a rename that it does not state. */
export function applyRenames(session: Session, job: Job): void {
  for (const [from, to] of job.renamed) {
    if (job.states.some(({ name }) => name === to)) renameState(session, job, from, to);
    if (job.inputs.some(({ name }) => name === to)) renameInput(session, job, from, to);
  }
  const saved = loadProgress(session);
  const { states } = session.metadata;
  const filled = [...states.values()].filter((state) => session.statisticsOf(state).entries > 0);
  const positions = listPositions(session.kv).map(({ source }) => source);
  const knownInputs = [...positions, ...saved.flatMap(({ inputs = [] }) => inputs)];
  checkNames(job, 'states', saved, namesOf(filled), [...states.keys()]);
  checkNames(job, 'inputs', saved, positions, knownInputs);
}

function namesOf(named: readonly { name: string }[]): string[] {
  return named.map(({ name }) => name);
}

function checkNames(
  job: Job,
  kind: 'states' | 'inputs',
  saved: readonly SavedProgress[],
  withData: readonly string[],
  known: readonly string[],
): void {
  const declared = namesOf(job[kind]);
  const wasOurs = (name: string): boolean =>
    !name.startsWith(OWN_PREFIX) && saved.every((each) => each[kind]?.includes(name) ?? true);
  const lost = withData.find((name) => !declared.includes(name) && !job.retired.has(name) && wasOurs(name));
  const gained = declared.find((name) => !known.includes(name));
  if (lost === undefined || gained === undefined) return;
  const what = kind === 'states' ? 'state' : 'input';
  throw new EbbError(
    'DESCRIPTOR_MISMATCH',
    `The job has a new ${what} ${quote(gained)}, and no longer has ${quote(lost)}, which the store holds. ` +
      `If one replaces the other, list them in the worker's \`renamed\`. Otherwise list ${quote(lost)} in \`retired\`.`,
  );
}

function renameState(session: Session, job: Job, from: string, to: string): void {
  const state = session.metadata.states.get(from);
  if (!state) return;
  if (session.metadata.states.has(to) || namesOf(job.states).includes(from)) throw clash('state', from, to);
  const states = [...session.metadata.states.values()].map((each) =>
    each === state ? { ...state, name: to } : each,
  );
  session.change({ states: new Map(states.map((each) => [each.name, each])) });
}

function renameInput(session: Session, job: Job, from: string, to: string): void {
  const positions = listPositions(session.kv).map(({ source }) => source);
  if (!positions.includes(from)) return;
  if (positions.includes(to) || namesOf(job.inputs).includes(from)) throw clash('input', from, to);
  renamePosition(session, from, to);
  const saved = loadProgress(session);
  for (const { highestMs } of saved) for (const pair of highestMs) if (pair[0] === from) pair[0] = to;
  if (saved.length > 0) saveProgress(session, saved);
}

function clash(what: string, from: string, to: string): EbbError {
  return new EbbError(
    'DESCRIPTOR_MISMATCH',
    `The ${what} ${quote(from)} cannot be renamed to ${quote(to)}, since both are in use. Take it out of \`renamed\`.`,
  );
}

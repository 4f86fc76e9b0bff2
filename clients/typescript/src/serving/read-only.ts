// A store as another process reads it.
import { invalid } from '../errors.js';
import type { Handles, States } from '../state/definitions.js';
import type { Channel } from '../state/handle.js';
import { handlesOf, withStates } from '../store/operations.js';
import { Action, type Step } from '../wire/step.js';

type Reads = 'get' | 'getEntry' | 'getMany' | 'page' | 'entries' | 'values' | 'count' | 'scan';

type ReadHandles<S extends States> = {
  readonly [N in keyof S]: Pick<Handles<S>[N], keyof Handles<S>[N] & Reads>;
};

/** Every read is a peek. Each state is a property too, unless its name is taken; `states` has them all. */
export type ReadOnlyStore<S extends States> = {
  readonly name: string;
  readonly states: ReadHandles<S>;
} & Omit<ReadHandles<S>, 'name' | 'states' | 'then'>;

export function readOnlyStore<S extends States>(name: string, states: S, channel: Channel): ReadOnlyStore<S> {
  const run = <T>(step: Step<T>): Promise<T> => {
    if (step.action !== Action.get && step.action !== Action.range)
      return Promise.reject(invalid(`Store "${name}" was opened read-only.`));
    step.isPeek = true;
    return channel.run(step);
  };
  const handles = handlesOf({ isAtomic: false, scan: channel.scan, run }, states);
  return withStates({ name, states: handles }) as ReadOnlyStore<S>;
}

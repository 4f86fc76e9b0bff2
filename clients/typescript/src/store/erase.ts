import { randomUUID } from 'node:crypto';
import { copyKey } from '../state/arguments.js';
import type { Reader } from '../wire/reader.js';
import { Action, givenKey, type Key, type Runner, Step } from '../wire/step.js';

export interface Erased {
  readonly entries: number;
  readonly timers: number;
}

/** One operation removes only so much, so it is sent again while the key has more. */
export function eraseKey(runner: Runner, key: Key): Promise<Erased> {
  const copiedKey = copyKey(givenKey(key));
  const send = (): Promise<Erased & { more: boolean }> =>
    runner.run(new Step(Action.eraseKey, undefined, readErased, '', copiedKey));
  const all = async (): Promise<Erased> => {
    let [entries, timers] = [0, 0];
    for (;;) {
      const erased = await send();
      entries += erased.entries;
      timers += erased.timers;
      if (!erased.more) return { entries, timers };
    }
  };
  // As a task, it keeps its transaction from committing with half of the key erased.
  return runner.exclusive?.(`/${randomUUID()}`, all) ?? all();
}

function readErased(result: Reader): Erased & { more: boolean } {
  const reader = result.message();
  const values = [0, 0, 0, 0];
  for (let field = reader.next(); field !== 0; field = reader.next()) {
    if (field < values.length) values[field] = reader.integer();
  }
  const [, entries = 0, timers = 0, more] = values;
  return { entries, timers, more: more !== 0 };
}

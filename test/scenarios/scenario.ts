// Reads and replays the scenario files, whatever talks to the server. README.md describes the format.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { parse } from 'yaml';

export type Step = { do: string } & Record<string, unknown>;

export interface Scenario {
  name: string;
  needs?: string[];
  states?: Record<string, Record<string, unknown>>;
  inputs?: string[];
  steps: Step[];
}

/**
 * Does one step, and gives its result as README.md has it, or throws an error with `reason` and `details`.
 * Defaults are filled in and `store` is the real name. Events carry a `token`, which comes back in the `tokens`
 * of an `ack`; a `snapshot` gives its bytes, which come back in the `file` of a `restore`, in a list for a merge.
 */
export interface Driver {
  perform(step: Step): Promise<unknown>;
}

const WRITES = ['put', 'append', 'replace'];

/** By file name. Whole numbers are bigints only where a number could not hold them. */
export function loadScenarios(): [string, Scenario[]][] {
  const narrow = (_key, value) =>
    typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
  return readdirSync(new URL('.', import.meta.url))
    .filter((file) => file.endsWith('.yaml'))
    .map((file) => [
      file,
      parse(readFileSync(new URL(file, import.meta.url), 'utf8'), narrow, { intAsBigInt: true }),
    ]);
}

/** `storePrefix` must differ from that of every other run on the server. */
export async function runScenario(scenario: Scenario, driver: Driver, storePrefix: string): Promise<void> {
  const tokens = new Map();
  const files = new Map();

  const filled = (step) => ({
    state: 's',
    key: 'k',
    namespace: '',
    ...step,
    store: `${storePrefix}-${step.store ?? 'main'}`,
    values:
      step.values &&
      Array(step.copies ?? 1)
        .fill(step.values)
        .flat(),
    tokens: tokens.get(step.saved ?? 'last'),
    file: step.merge?.map((name) => files.get(name)) ?? files.get(step.saved ?? 'last'),
    steps: step.steps?.map(filled),
  });

  const judge = (step, result): void => {
    if (step.do === 'batch') for (const [at, inner] of step.steps.entries()) judge(inner, result[at]);
    if (step.do === 'snapshot') files.set(step.save ?? 'last', result);
    if (step.do === 'poll')
      tokens.set(
        step.save ?? 'last',
        result.map(({ token }) => token),
      );
    if (step.do === 'poll') result.sort(by(eventOrder));
    if (step.do === 'scan') result.sort(by(({ key, namespace }) => [key, namespace]));
    if ('want' in step) expectMatch(result, step.want);
    else if (WRITES.includes(step.do)) expectMatch(result, 'stored');
    else assert.notEqual(result, 'late');
  };

  const { states, inputs } = scenario;
  for (const [index, step] of [{ do: 'open', states, inputs }, ...scenario.steps].entries()) {
    try {
      const performing = driver.perform(filled(step));
      if (!step.error) judge(step, await performing);
      else {
        const outcome = await performing.then(
          (result) => ({ result }),
          (error) => error,
        );
        expectMatch(outcome, { reason: step.error, ...(step.details && { details: step.details }) });
      }
    } catch (cause) {
      throw new Error(`Step ${index}, ${show(step)}: ${cause.message}`, { cause });
    }
  }
}

function eventOrder({ domain, state, key, namespace, mapKey, expiresAt }) {
  return domain ? [domain === 'event' ? 1 : 2] : [0, state, key, namespace, mapKey, expiresAt];
}

function by(fieldsOf) {
  return (a, b) => {
    const [x, y] = [fieldsOf(a), fieldsOf(b)];
    const at = x.findIndex((field, index) => field !== y[index]);
    return at < 0 ? 0 : x[at] < y[at] ? -1 : 1;
  };
}

function expectMatch(result, want): void {
  if (!matches(result, want)) assert.fail(`wanted ${show(want)}, and got ${show(result)}`);
}

function matches(result, want): boolean {
  if (want === null) return result === null || result === undefined;
  if (Array.isArray(want)) {
    return (
      Array.isArray(result) &&
      result.length === want.length &&
      want.every((item, at) => matches(result[at], item))
    );
  }
  if (typeof want === 'object') {
    return (
      result instanceof Object &&
      Object.entries(want).every(([field, value]) => matches(result[field], value))
    );
  }
  if (typeof want === 'number' && typeof result === 'number') return Math.abs(result - want) <= 1e-9;
  if (typeof result === 'bigint') return typeof want !== 'string' && `${result}` === `${want}`;
  return result === want;
}

function show(value: unknown): string {
  return inspect(value, { depth: 4, breakLength: Infinity });
}

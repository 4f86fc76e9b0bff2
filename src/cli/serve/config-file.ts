// `serve --config`: settings, and stores to declare at start.
import { readFile } from 'node:fs/promises';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { messageOf, quote } from '../../base/errors.js';
import { checkName } from '../../base/names.js';
import { firstProblem } from '../../base/problems.js';
import { parseOptions } from '../../state/schema/descriptor.js';
import { fromPlain, plainDescriptorSchema, plainText } from '../../state/schema/plain-descriptor.js';
import type { Declaration } from '../../store/declare.js';
import { usageError } from '../failure.js';
import { flagOf, SETTING_NAMES } from './settings.js';

export interface Config {
  readonly settings: Record<string, unknown>;
  readonly stores: ReadonlyMap<string, Declaration>;
}

const MAPPING = 'must be a mapping of names to values';

const storeSchema = z.strictObject({
  states: z.record(z.string(), plainDescriptorSchema, MAPPING).nullish(),
  watermarkInputs: z.array(plainText).optional(),
  manualClock: z.boolean().optional(),
  update: z.boolean().default(false),
});

const fileSchema = z.looseObject(
  { stores: z.record(z.string(), storeSchema.nullable(), MAPPING).nullish() },
  `it ${MAPPING}`,
);

export async function readConfig(path: string): Promise<Config> {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path));
    const { stores, ...settings } = fileSchema.parse(parseYaml(text) ?? {});
    return {
      settings: knownSettings(settings),
      stores: new Map(
        Object.entries(stores ?? {}).map(([name, store]) => [name, declarationOf(name, store)]),
      ),
    };
  } catch (cause) {
    // Keep only the first line, since a YAML error continues with an excerpt of the file.
    const problem = cause instanceof z.ZodError ? firstProblem(cause) : messageOf(cause).split('\n')[0];
    throw usageError(`In ${quote(path)}: ${problem?.replace(/[.:]$/, '')}.`);
  }
}

function parseYaml(text: string): unknown {
  // The yaml package ends no line at a lone CR, so a comment would hide the rest of the file.
  const lines = text.replace(/\r\n?/g, '\n');
  // Keys are names, so 007 must not become 7.
  const document = parseDocument(lines, { merge: true, stringKeys: true });
  // The yaml package only warns of an unknown tag, such as !env, and takes what follows as text.
  const [problem] = [...document.errors, ...document.warnings];
  if (problem) throw problem;
  return document.toJS();
}

/** Returns the file's settings by name, and throws for an unknown one. Both `logLevel` and `log-level` are accepted. */
function knownSettings(written: Record<string, unknown>): Record<string, unknown> {
  const settings: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(written)) {
    const name = SETTING_NAMES.find((known) => key === known || key === flagOf(known));
    if (!name || name === 'config')
      throw new Error(`${quote(key)} is not a setting. See \`ebbstore serve --help\``);
    if (name in settings) throw new Error(`${quote(key)} is set twice`);
    settings[name] = value;
  }
  return settings;
}

function declarationOf(name: string, store: z.output<typeof storeSchema> | null): Declaration {
  checkName('store', name);
  const { states, watermarkInputs, manualClock, update = false } = store ?? {};
  const hasOptions = watermarkInputs !== undefined || manualClock !== undefined;
  return {
    states: Object.entries(states ?? {}).map(([state, plain]) => fromPlain(state, plain)),
    options: hasOptions
      ? parseOptions({ watermarkInputs: watermarkInputs ?? [], manualClock: manualClock ?? false })
      : undefined,
    update,
  };
}

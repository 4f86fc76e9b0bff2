// The server's settings. Each is a flag and an environment variable, and `docs/reference/configuration.md` lists them.

import { type Command, Option } from 'commander';
import { z } from 'zod';
import { duration } from '../../base/durations.js';
import { LIMITS, MIB } from '../../base/limits.js';
import { firstProblem } from '../../base/problems.js';
import { pathProblem } from '../../base/typed-paths.js';
import { plainText } from '../../state/schema/plain-descriptor.js';
import { DEFAULT_BUFFER_BYTES } from '../../storage/write-buffer-manager.js';
import { usageError } from '../failure.js';

export const DEFAULT_ADDRESS = '127.0.0.1:7411';

/** Flags and variables are always text, while a file has numbers, booleans and lists. The schemas below accept both. */
const text = plainText.min(1, 'must not be empty');
const checkPath = (path: string, context: z.RefinementCtx): void => {
  const message = pathProblem(path);
  if (message) context.addIssue({ code: 'custom', message });
};
const checkSockets = (addresses: string | string[], context: z.RefinementCtx): void => {
  for (const address of [addresses].flat()) checkPath(/^unix:(.*)/.exec(address.trim())?.[1] ?? '', context);
};
const path = text.superRefine(checkPath);
const flag = z.union([z.boolean(), z.stringbool()], 'must be true or false');
const list = z.union(
  [text.transform((items) => items.split(',')), z.array(text).min(1)],
  'must be text, or a list of texts',
);
const hostNames = list
  .transform((names) => names.map((name) => name.trim()))
  .refine(
    (names) => names.every((name) => /^[\w.-]+$/.test(name)),
    'must be a host name, with no scheme, port or wildcard',
  )
  .optional();
const whole = (min: number, max: number): z.ZodType<number> => {
  const rule = `must be a whole number from ${min} to ${max}`;
  return z
    .union([z.number(), z.string().regex(/^\d+$/, rule).transform(Number)], rule)
    .pipe(z.int(rule).min(min, rule).max(max, rule));
};
/** Node's timers accept no longer delay. */
const interval = duration.refine((ms) => ms < 2 ** 31, 'must be under 24 days');

interface Setting<T> {
  /** The name of the flag's value in the help, such as `file`. Unset for a switch. */
  readonly value?: string;
  readonly schema: z.ZodType<T>;
  readonly canRepeat?: boolean;
  readonly fallback?: string;
  /** Whoever sets it expects checkpoints, so a start with no repository is refused. */
  readonly needsRepository?: boolean;
  readonly help: string;
}

const SETTINGS = {
  config: {
    value: 'file',
    schema: path.optional(),
    help: 'a YAML file with settings, and stores to declare',
  },
  data: { value: 'directory', schema: path, fallback: '../ebbstore-data', help: 'where stores live' },
  listen: {
    value: 'address',
    schema: list.superRefine(checkSockets),
    canRepeat: true,
    fallback: DEFAULT_ADDRESS,
    help: 'host:port or unix:PATH; can repeat',
  },
  http: {
    value: 'address',
    schema: text.superRefine(checkSockets).optional(),
    help: 'serve metrics, probes and the status page at host:port or unix:PATH',
  },
  httpHost: {
    value: 'name',
    schema: hostNames,
    canRepeat: true,
    help: 'another name by which HTTP callers know the server; can repeat',
  },
  checkpoints: {
    value: 'url',
    schema: text.optional(),
    help: 'the checkpoint repository: file:PATH or s3://BUCKET/PREFIX',
  },
  requireRepository: {
    schema: flag.default(false),
    needsRepository: true,
    help: 'refuse to start a new repository, as a wrong path or a missing mount would',
  },
  checkpointInterval: {
    value: 'duration',
    schema: interval,
    fallback: '10s',
    needsRepository: true,
    help: 'how often a store that changed is checkpointed',
  },
  checkpointKeep: {
    value: 'count',
    schema: whole(1, LIMITS.savepoints).optional(),
    needsRepository: true,
    help: 'keep only the last so many checkpoints, instead of a day of history',
  },
  checkpointMaxAge: {
    value: 'duration',
    schema: duration.optional(),
    needsRepository: true,
    help: "delete older checkpoints, but never a store's last",
  },
  deleteCheckpointsOnDrop: {
    schema: flag.default(false),
    needsRepository: true,
    help: 'dropping a store deletes its checkpoints, but not its savepoints',
  },
  bufferMib: {
    value: 'size',
    schema: whole(1, 4096),
    fallback: String(DEFAULT_BUFFER_BYTES / MIB),
    help: 'memory for the write buffers of all stores',
  },
  minFreeMib: {
    value: 'size',
    schema: whole(0, 1_048_576),
    fallback: '256',
    help: 'refuse writes that add data when the disk has less free',
  },
  maxFuture: {
    value: 'duration',
    schema: duration,
    fallback: '1h',
    help: "how far an event time may be ahead of the server's clock",
  },
  tokens: { value: 'file', schema: path.optional(), help: 'require one of the bearer tokens in this file' },
  tlsCert: {
    value: 'file',
    schema: path.optional(),
    help: 'serve TLS on TCP addresses with this certificate chain',
  },
  tlsKey: { value: 'file', schema: path.optional(), help: "the certificate's private key" },
  tlsClientCa: {
    value: 'file',
    schema: path.optional(),
    help: 'require a client certificate that one of these signed',
  },
  insecure: { schema: flag.default(false), help: 'allow listening beyond loopback with no authentication' },
  sharedGroup: { schema: flag.default(false), help: "let the server's group use its sockets and files too" },
  logLevel: {
    value: 'level',
    schema: z.enum(['info', 'warn', 'error']),
    fallback: 'info',
    help: 'info, warn or error',
  },
} as const satisfies Record<string, Setting<unknown>>;

type Name = keyof typeof SETTINGS;

export type Settings = { readonly [N in Name]: z.output<(typeof SETTINGS)[N]['schema']> };

export const SETTING_NAMES = Object.keys(SETTINGS) as Name[];

export function flagOf(name: string): string {
  return name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
}

export function variableOf(name: string): string {
  return `EBBSTORE_${flagOf(name).replaceAll('-', '_').toUpperCase()}`;
}

export function addSettings(command: Command): Command {
  for (const name of SETTING_NAMES) {
    const { value, canRepeat, fallback, help }: Setting<unknown> = SETTINGS[name];
    const notes = [fallback && `default: ${fallback}`, `env: ${variableOf(name)}`].filter(Boolean).join(', ');
    const option = new Option(`--${flagOf(name)}${value ? ` <${value}>` : ''}`, `${help} (${notes})`);
    command.addOption(
      canRepeat ? option.argParser((item, earlier: string[] = []) => [...earlier, item]) : option,
    );
  }
  return command;
}

/**
 * Resolves each setting from its flag, or else its variable, the file or its default. An empty variable counts as
 * unset.
 */
export function settingsFrom(flags: Record<string, unknown>, file: Record<string, unknown> = {}): Settings {
  const hasRepository = givenFor('checkpoints', flags, file) !== undefined;
  const entries = SETTING_NAMES.map((name) => {
    const { schema, fallback, needsRepository }: Setting<unknown> = SETTINGS[name];
    const given = givenFor(name, flags, file);
    if (needsRepository && given?.value && !hasRepository) {
      throw usageError(
        `${given.origin} needs a checkpoint repository, and none is set. Give --checkpoints or EBBSTORE_CHECKPOINTS.`,
      );
    }
    return [name, given?.value ?? schema.parse(fallback)];
  });
  return Object.fromEntries(entries);
}

/** Returns the config file's path, the one setting that must be known before the file is read. */
export function configPathFrom(flags: Record<string, unknown>): Settings['config'] {
  return givenFor('config', flags, {})?.value as Settings['config'];
}

function givenFor(
  name: Name,
  flags: Record<string, unknown>,
  file: Record<string, unknown>,
): { origin: string; value: unknown } | undefined {
  const { schema }: Setting<unknown> = SETTINGS[name];
  const origins = [
    [`--${flagOf(name)}`, flags[name]],
    [variableOf(name), process.env[variableOf(name)] || undefined],
    [`The setting ${name}`, file[name]],
  ] as const;
  // Overridden values are validated too, so that a mistake shows now and not when the override is removed.
  return origins.flatMap(([origin, value]) => {
    if (value === undefined) return [];
    const parsed = schema.safeParse(value);
    if (!parsed.success) throw usageError(`${origin} ${firstProblem(parsed.error)}.`);
    return { origin, value: parsed.data };
  })[0];
}

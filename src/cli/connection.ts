// Connects a command to a server. This file does not load the contract, so that `health` starts quickly.
import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import {
  type ChannelCredentials,
  Client,
  credentials,
  Metadata,
  type MethodDefinition,
  type StatusObject,
  status,
} from '@grpc/grpc-js';
import type { Command } from 'commander';
import { systemClock } from '../base/clock.js';
import { messageOf, quote } from '../base/errors.js';
import { firstProblem } from '../base/problems.js';
import { errorInfoIn } from '../server/codec/error-info.js';
import { formatAddress, parseAddress } from '../server/listen.js';
import { connectionOptions, DEFAULT_ADDRESS } from './connection-options.js';
import { forCommandLine } from './errors/rewording.js';
import { CommandFailure, ExitCode, usageError } from './failure.js';
import type { OutputOptions } from './output.js';

const DEFAULT_TIMEOUT_MS = 10_000;
/** The longest delay that Node's timers accept. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;
const NEEDS_TOKEN = 'The server wants a token that it knows. Give one with --token-file or EBBSTORE_TOKEN.';
const TOO_OLD =
  'The server does not have this command. Upgrade it, or check that --server names an ebbstore.';

export interface RemoteOptions extends OutputOptions {
  readonly server: string;
  readonly timeout?: string;
  readonly tls?: boolean;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly tokenFile?: string;
}

/** Adds a command that talks to a server, with the options that all such commands share. */
export function remoteCommand(parent: Command, nameAndArguments: string, description: string): Command {
  const command = parent
    .command(nameAndArguments)
    .description(description)
    .option('--json', 'print JSON, for scripts');
  for (const option of connectionOptions()) command.addOption(option);
  return command;
}

export class Connection {
  /** Connects, runs `work`, and closes the connection. An empty environment variable counts as unset. */
  static async with<T>(options: RemoteOptions, work: (connection: Connection) => Promise<T>): Promise<T> {
    const address = asUsage('--server', () => parseAddress(options.server || DEFAULT_ADDRESS));
    const timeoutMs = options.timeout ? await parseTimeout(options.timeout) : DEFAULT_TIMEOUT_MS;
    const metadata = await tokenMetadata(options);
    const host = 'host' in address ? address.host.replace(/^\[|\]$/g, '') : undefined;
    // A server never uses TLS on a Unix socket.
    const security = host ? await credentialsOf(options, host) : credentials.createInsecure();
    const client = new Client(formatAddress(address), security, {
      // grpc-js would send an IP address as the server's name, which TLS forbids and Node warns of. The certificate
      // is still checked against the address.
      ...(host && isIP(host) ? { 'grpc.ssl_target_name_override': 'ebbstore.invalid' } : {}),
      'grpc.enable_http_proxy': 0,
      'grpc.enable_channelz': 0,
      'grpc.service_config_disable_resolution': 1,
      'grpc.keepalive_time_ms': timeoutMs,
      'grpc.keepalive_timeout_ms': timeoutMs,
    });
    try {
      return await work(new Connection(client, metadata, formatAddress(address), timeoutMs));
    } finally {
      client.close();
    }
  }

  private constructor(
    readonly client: Client,
    readonly metadata: Metadata,
    readonly address: string,
    private readonly timeoutMs: number,
  ) {}

  /** Makes a unary call. With a timeout of Infinity, it lasts for as long as the server answers pings. */
  call<In, Out>(method: MethodDefinition<In, Out>, request: In, timeoutMs = this.timeoutMs): Promise<Out> {
    return new Promise((resolve, reject) => {
      this.client.makeUnaryRequest(
        method.path,
        method.requestSerialize,
        method.responseDeserialize,
        request,
        this.metadata,
        { deadline: systemClock.nowMs() + timeoutMs },
        (error, response) => (error ? reject(this.failureOf(error)) : resolve(response as Out)),
      );
    });
  }

  failureOf({ code, details, metadata }: StatusObject): CommandFailure {
    const { reason, metadata: info } = errorInfoIn(metadata);
    const isUnavailable = code === status.UNAVAILABLE || code === status.DEADLINE_EXCEEDED;
    const exitCode =
      code === status.NOT_FOUND ? ExitCode.notFound : isUnavailable ? ExitCode.unavailable : ExitCode.failed;
    if (reason) {
      const cause = reason === 'UNAUTHENTICATED' ? NEEDS_TOKEN : forCommandLine(details);
      return new CommandFailure(`${cause} (${reason})`, exitCode, reason, info);
    }
    if (code === status.UNIMPLEMENTED) return new CommandFailure(TOO_OLD);
    if (!isUnavailable) return new CommandFailure(details, exitCode);
    const cause =
      code === status.DEADLINE_EXCEEDED
        ? ` within ${this.timeoutMs / 1000}s (--timeout).`
        : `: ${causeIn(details)}`;
    return new CommandFailure(`No answer from a server at ${quote(this.address)}${cause}`, exitCode);
  }
}

/** Extracts the cause from a grpc-js connection error, and adds advice. */
function causeIn(details: string): string {
  const cause = details.replace(/^.*Last error: (Error: )?|\.? *Resolution note: .*$/gs, '').trim();
  const isAbsent = /ECONNREFUSED|ENOENT/.test(cause);
  return `${cause}. ${isAbsent ? 'Start one, or set --server.' : 'Check --server and the TLS options.'}`;
}

async function parseTimeout(text: string): Promise<number> {
  const parsed = (await import('../base/durations.js')).duration.safeParse(text);
  if (!parsed.success) throw usageError(`--timeout ${firstProblem(parsed.error)}.`);
  return Math.min(parsed.data, MAX_TIMEOUT_MS);
}

async function credentialsOf(
  { tls, ca, cert, key }: RemoteOptions,
  host: string,
): Promise<ChannelCredentials> {
  if (!cert !== !key) throw usageError('--cert and --key go together.');
  const isAsked = tls || !/^(false|0|no|off|)$/i.test(process.env.EBBSTORE_CLIENT_TLS ?? '');
  if (!isAsked && !ca && !cert) return credentials.createInsecure();
  const [trusted, privateKey, chain] = await Promise.all(
    Object.entries({ '--ca': ca, '--key': key, '--cert': cert }).map(([flag, path]) =>
      path ? contentOf(flag, path) : null,
    ),
  );
  return asUsage('--cert and --key must be a pair, in PEM', () =>
    credentials.createSsl(trusted, privateKey, chain, {
      checkServerIdentity: (_name, shown) => checkServerIdentity(host, shown),
    }),
  );
}

async function tokenMetadata({ tokenFile }: RemoteOptions): Promise<Metadata> {
  const metadata = new Metadata();
  const text = tokenFile ? String(await contentOf('--token-file', tokenFile)) : process.env.EBBSTORE_TOKEN;
  if (!tokenFile && !text) return metadata;
  const token = text?.trim() ?? '';
  // Checked here, because the error of grpc-js would quote the token.
  if (!/^[!-~]+$/.test(token)) {
    throw usageError(
      `${tokenFile ? quote(tokenFile) : 'EBBSTORE_TOKEN'} must hold one token and nothing else, in ASCII with no spaces.`,
    );
  }
  metadata.set('authorization', `Bearer ${token}`);
  return metadata;
}

function contentOf(flag: string, path: string): Promise<Buffer> {
  return readFile(path).catch((error: unknown) => {
    throw usageError(`${flag}: ${messageOf(error)}`);
  });
}

function asUsage<T>(subject: string, make: () => T): T {
  try {
    return make();
  } catch (error) {
    throw usageError(`${subject}: ${messageOf(error)}`);
  }
}

import type { MethodDefinition } from '@grpc/grpc-js';
import type { Command } from 'commander';
import { service } from 'grpc-health-check';
import { Connection, type RemoteOptions, remoteCommand } from '../connection.js';
import { ExitCode } from '../failure.js';
import { report } from '../output.js';

export function addHealthCommand(program: Command): void {
  remoteCommand(program, 'health', 'Exit with 0 if the server is serving. For probes.').action(health);
}

async function health(options: RemoteOptions): Promise<void> {
  const check = service.Check as MethodDefinition<{ service: string }, { status: string }>;
  const { status } = await Connection.with(options, (connection) => connection.call(check, { service: '' }));
  const serving = status === 'SERVING';
  report(options, { serving }, () => (serving ? 'Serving.' : 'Not serving.'));
  if (!serving) process.exitCode = ExitCode.unavailable;
}

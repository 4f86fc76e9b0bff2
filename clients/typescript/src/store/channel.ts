import { ScanRequestSchema, StateService } from '../gen/ebbstore/v1/state_service_pb.js';
import type { States } from '../state/definitions.js';
import { type Declared, declaredOf } from '../state/descriptor.js';
import type { Channel } from '../state/handle.js';
import type { LateWrites } from '../state/late-writes.js';
import { type Connection, encode } from '../transport/connection.js';
import { Reader } from '../wire/reader.js';
import { checkKey, checkLimit, type Runner } from '../wire/step.js';

export interface Target {
  readonly connection: Connection;
  readonly store: string;
  readonly definitions: States;
}

/** Joins a way to run operations with the store's Scan, which is a call of its own. */
export function channelOf(
  { connection, store, definitions }: Target,
  runner: Runner & { readonly lateWrites: LateWrites },
): Channel {
  const declared = (state: string): Declared | undefined => {
    const descriptor = definitions[state]?.descriptor;
    return descriptor && declaredOf(descriptor);
  };
  // Only an owner has tasks, and nobody can change a state under an owner.
  const isShared = !runner.exclusive;
  // Operations come in runs on one state, so this saves most of the look-ups.
  let lastState = '';
  let lastDeclared: Uint8Array | undefined;
  return {
    isAtomic: runner.isAtomic,
    run(step) {
      if (isShared && step.state !== lastState) {
        lastState = step.state;
        lastDeclared = declared(lastState)?.bytes;
      }
      step.declared = lastDeclared;
      return runner.run(step);
    },
    exclusive: runner.exclusive?.bind(runner),
    lateWrites: () => runner.lateWrites,
    async scan(state, { keyPrefix = '', pageSize }, pageToken) {
      const limit = pageSize === undefined ? 0 : checkLimit('pageSize', pageSize);
      const request = encode(ScanRequestSchema, {
        store,
        state,
        keyPrefix: Buffer.from(checkKey(keyPrefix)),
        limit,
        pageToken,
        declared: declared(state)?.message,
      });
      return new Reader(await connection.unaryBytes(StateService.method.scan, request));
    },
  };
}

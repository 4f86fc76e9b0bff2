import { ScanRequestSchema, StateService } from '../gen/ebbstore/v1/state_service_pb.js';
import type { Channel } from '../state/handle.js';
import { type Connection, encode } from '../transport/connection.js';
import { Reader } from '../wire/reader.js';
import { checkLimit, type Runner } from '../wire/step.js';

/** Joins a way to run operations with the store's Scan, which is a call of its own. */
export function channelOf(connection: Connection, store: string, runner: Runner): Channel {
  return {
    isAtomic: runner.isAtomic,
    run: (step) => runner.run(step),
    exclusive: runner.exclusive?.bind(runner),
    async scan(state, { keyPrefix = '', pageSize }, pageToken) {
      const limit = pageSize === undefined ? 0 : checkLimit('pageSize', pageSize);
      const request = encode(ScanRequestSchema, {
        store,
        state,
        keyPrefix: Buffer.from(keyPrefix),
        limit,
        pageToken,
      });
      return new Reader(await connection.unaryBytes(StateService.method.scan, request));
    },
  };
}

// What opening and claiming a store send and get back.
import type { MessageInitShape } from '@bufbuild/protobuf';
import { invalid } from '../errors.js';
import type { Position } from '../gen/ebbstore/v1/operation_pb.js';
import type { OpenRequestSchema } from '../gen/ebbstore/v1/state_service_pb.js';
import type { States } from '../state/definitions.js';
import type { CallOptions } from '../transport/connection.js';

export interface OpenOptions extends CallOptions {
  /** Apply declarations that differ from the stored ones, instead of failing with DESCRIPTOR_MISMATCH. */
  readonly update?: boolean;
  /** The inputs whose lowest watermark is the store's. Default: one, named `''`. */
  readonly watermarkInputs?: readonly string[];
  /** For tests: processing time starts at 0, and moves only by `setClock`. */
  readonly manualClock?: boolean;
}

/** The offset at which to resume, by source. */
export type Positions = ReadonlyMap<string, bigint>;

export function openRequest(
  store: string,
  states: States,
  { update, watermarkInputs, manualClock }: OpenOptions,
): MessageInitShape<typeof OpenRequestSchema> {
  const hasOptions = watermarkInputs !== undefined || manualClock !== undefined;
  return {
    store,
    update,
    options: hasOptions ? { watermarkInputs: [...(watermarkInputs ?? [])], manualClock } : undefined,
    states: Object.entries(states).map(([name, definition]) => {
      if (definition?.descriptor) return { ...definition.descriptor, name };
      throw invalid(
        `"${name}" is not a state. Declare it with valueState() or the like.`,
        'INVALID_DESCRIPTOR',
      );
    }),
  };
}

export function positionsOf(positions: readonly Position[]): Positions {
  return new Map(positions.map(({ source, offset }) => [source, offset]));
}

/** The server keeps times below 2^53. */
export function timeOf(timeMs: bigint | undefined): number | undefined {
  return timeMs === undefined ? undefined : Number(timeMs);
}

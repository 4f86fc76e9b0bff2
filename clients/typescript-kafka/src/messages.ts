// Outputs as Kafka's messages.
import type { EncodedOutput, OutboxMessage, Output } from '@ebbstore/client';
import { KafkaError } from './errors.js';
import type { KafkaSinkOptions } from './sink-options.js';

export interface Outgoing extends Omit<OutboxMessage, 'id'> {
  /** Unset if it is no output. */
  readonly id?: string;
  /** Default: the partitioner's choice. */
  readonly partition?: number;
}

export function encodeOutput<O>(
  options: KafkaSinkOptions<O>,
  output: Output<O>,
): EncodedOutput & { destination: string } {
  const message = options.encode?.(output.value) ?? { value: JSON.stringify(output.value ?? null) };
  const { topic = options.topic, key = output.key ?? null, value, timeMs, headers = [] } = message;
  const named = headers.flatMap((header) => Object.entries(header).map(([name, value]) => ({ name, value })));
  return { destination: topic, key, value, timeMs, headers: named };
}

export function outgoingOf<O>(options: KafkaSinkOptions<O>, output: Output<O>): Outgoing {
  const { destination, key = null, value, timeMs, headers = [] } = encodeOutput(options, output);
  return {
    id: output.id,
    destination,
    key: bufferOf(key),
    value: bufferOf(value),
    timeMs,
    headers: headers.map(({ name, value }) => ({ name, value: bufferOf(value) })),
  };
}

export function sizeOf({ id = '', key, value, headers }: Outgoing): number {
  let sizeBytes = id.length + (key?.length ?? 0) + (value?.length ?? 0);
  for (const header of headers) sizeBytes += header.name.length + (header.value?.length ?? 0);
  return sizeBytes;
}

/** Resolves if the job may go on without the message. */
export async function giveUp<O>(
  options: KafkaSinkOptions<O>,
  message: Outgoing,
  error: Error,
): Promise<void> {
  const { id, destination: topic, key, value } = message;
  if (id === undefined) throw error;
  if (options.onUndeliverable) return options.onUndeliverable({ id, topic, key, value }, error);
  throw new KafkaError(
    'KAFKA_FAILED',
    `${error.message}. To go on without that output, give the sink an onUndeliverable hook.`,
    error.cause as KafkaError['cause'],
  );
}

function bufferOf(bytes: Uint8Array | string | null): Buffer | null {
  return bytes === null ? null : Buffer.from(bytes);
}

// The contract's OutboxBatch.
import { invalid } from '../errors.js';
import { Reader } from '../wire/reader.js';
import { checkTime } from '../wire/step.js';
import { Writer } from '../wire/writer.js';
import type { Output } from './source.js';
import type { EncodedOutput, OutboxMessage, TransactionalSink } from './transactional-sink.js';

const BATCH_BYTES = 1 << 20;
const MESSAGE_BYTES = 3_000_000;

/** Has the sink encode the outputs. `send` must copy each batch. */
export async function writeBatches(
  sink: TransactionalSink<unknown>,
  outputs: readonly Output<unknown>[],
  send: (batch: Buffer) => void,
): Promise<void> {
  const batch = new Writer();
  let sent = 0;
  for (const output of outputs) {
    const before = batch.length;
    const sizeBytes = writeMessage(batch, output.id, sink.encode(output));
    if (sizeBytes > MESSAGE_BYTES) {
      const [message] = readBatch(Buffer.from(batch.written().subarray(before)));
      batch.length = before;
      await refuse(sink, message as OutboxMessage, sizeBytes);
    } else if (batch.length - sent > BATCH_BYTES && before > sent) {
      send(batch.written().subarray(sent, before));
      sent = before;
    }
  }
  if (batch.length > sent) send(batch.written().subarray(sent));
}

/** The messages share memory with the batch. */
export function readBatch(batch: Buffer): OutboxMessage[] {
  const messages: OutboxMessage[] = [];
  for (const reader = new Reader(batch); reader.find(1); ) messages.push(readMessage(reader.message()));
  return messages;
}

async function refuse(
  sink: TransactionalSink<unknown>,
  message: OutboxMessage,
  sizeBytes: number,
): Promise<void> {
  const cause = `Output ${message.id} takes ${sizeBytes} bytes, and the outbox holds none over ${MESSAGE_BYTES}.`;
  if (!sink.onUndeliverable)
    throw invalid(`${cause} To go on without it, give the sink an onUndeliverable hook.`, 'TOO_LARGE');
  await sink.onUndeliverable(message, invalid(cause, 'TOO_LARGE'));
}

/** Gives the message's size. */
function writeMessage(batch: Writer, id: string, encoded: EncodedOutput): number {
  const { destination, key = null, value, timeMs, headers = [] } = encoded;
  const start = batch.open(1);
  batch.bytes(1, id);
  if (destination) batch.bytes(2, destination);
  if (key !== null) batch.bytes(3, key);
  if (value !== null) batch.bytes(4, value);
  if (timeMs !== undefined) batch.integer(5, checkTime("An output's time", timeMs));
  for (const header of headers) {
    const headerStart = batch.open(6);
    batch.bytes(1, header.name);
    if (header.value !== null) batch.bytes(2, header.value);
    batch.close(headerStart);
  }
  const sizeBytes = batch.length - start;
  batch.close(start);
  return sizeBytes;
}

function readMessage(reader: Reader): OutboxMessage {
  let [id, destination] = ['', ''];
  let key: Buffer | null = null;
  let value: Buffer | null = null;
  let timeMs: number | undefined;
  const headers: OutboxMessage['headers'][number][] = [];
  for (let field = reader.next(); field !== 0; field = reader.next()) {
    if (field === 1) id = reader.text();
    else if (field === 2) destination = reader.text();
    else if (field === 3) key = reader.view();
    else if (field === 4) value = reader.view();
    else if (field === 5) timeMs = reader.integer();
    else if (field === 6) {
      const [name, content] = [reader.message(), reader.message()];
      headers.push({ name: name.find(1) ? name.text() : '', value: content.find(2) ? content.view() : null });
    }
  }
  return { id, destination, key, value, timeMs, headers };
}

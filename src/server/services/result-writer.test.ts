import { Writable } from 'node:stream';
import { expect, test } from 'vitest';
import { systemClock } from '../../base/clock.js';
import { Deferred } from '../../base/concurrency/deferred.js';
import { nextLoopTurn, Pacer } from '../../base/concurrency/pacer.js';
import { Slice } from '../../base/slices/slice.js';
import { PendingAnswer } from '../../store/transactions/pending-answer.js';
import { decoder } from '../codec/contract.js';
import { RESULTS_TAG } from '../codec/encode-results.js';
import { ResultWriter } from './result-writer.js';

const decodeResponse = decoder('PipelineResponse');

/** `responses` has the sizes of the values in each response so far. */
function startWriter() {
  const responses = [];
  const call = new Writable({
    objectMode: true,
    write(message, _encoding, done) {
      responses.push(decodeResponse(message).results.map(({ entry }) => entry.value.length));
      done();
    },
  });
  const stream = { ending: new AbortController(), meter: { hold() {} } };
  const writer = new ResultWriter(call, stream, RESULTS_TAG.pipeline, new Pacer(systemClock));
  const addSlice = (sizeBytes, fsync) => {
    const value = [{ type: 'entry', entry: { content: Slice.of(Buffer.alloc(sizeBytes)), timestampMs: 1 } }];
    writer.add({ count: 1, sizeBytes, isLast: true, results: new PendingAnswer({ value }, fsync.promise) });
  };
  return { responses, addSlice };
}

test('the slices of one fsync share a response, which does not wait for the next fsync', async () => {
  const { responses, addSlice } = startWriter();
  const [first, second] = [new Deferred(), new Deferred()];
  for (const sizeBytes of [1, 2, 3]) addSlice(sizeBytes, first);
  addSlice(4, second);
  await nextLoopTurn();
  expect(responses).toEqual([]);
  first.resolve();
  await nextLoopTurn();
  expect(responses).toEqual([[1, 2, 3]]);
  second.resolve();
  await nextLoopTurn();
  expect(responses).toEqual([[1, 2, 3], [4]]);
});

test('a joined response holds at most 128 KiB', async () => {
  const { responses, addSlice } = startWriter();
  const fsync = new Deferred();
  for (const sizeBytes of [60_000, 60_001, 60_002, 200_000, 1]) addSlice(sizeBytes, fsync);
  fsync.resolve();
  await nextLoopTurn();
  expect(responses).toEqual([[60_000, 60_001], [60_002], [200_000], [1]]);
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EbbError } from '../../base/errors.js';
import { Slice } from '../../base/slices/slice.js';
import { decoder, directEncoder } from './contract.js';
import { encodeResults, RESULTS_TAG } from './encode-results.js';
import { resultMessage } from './messages.js';

const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const bytes = fc.constantFrom(0, 1, 100, 127, 128, 16_383, 16_384).map((length) => Buffer.alloc(length, 7));
const time = fc.oneof(fc.constantFrom(0, 127, 128, 2 ** 31, 2 ** 32), fc.maxSafeNat(), fc.maxSafeInteger());
const times = { timestampMs: time, expiresAtMs: optional(time) };
const slice = bytes.map(Slice.of);
const integer = fc.oneof(
  fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
  fc.bigInt(-(2n ** 53n), 2n ** 53n),
  fc.bigInt(-200n, 200n),
);
const entry = fc.oneof(
  fc.record({ content: slice, mapKey: optional(slice), ...times }),
  fc.record({ content: fc.oneof(integer, fc.double()), ...times }),
);
const result = fc.oneof(
  fc.constantFrom({ type: 'done' }, { type: 'exists' }, { type: 'late' }),
  fc.constant({ type: 'failure', error: new EbbError('TOO_LARGE', 'Zu groß.') }),
  fc.record({ type: fc.constant('entry'), entry }),
  fc.record({
    type: fc.constant('page'),
    entries: fc.array(entry, { maxLength: 3 }),
    count: fc.nat(),
    nextPageToken: bytes,
  }),
);

test.each([
  ['ExecuteResponse', RESULTS_TAG.execute],
  ['PipelineResponse', RESULTS_TAG.pipeline],
  ['OwnResponse', RESULTS_TAG.own],
])('results in a %s read as those of the general encoder do', (name, field) => {
  const [encode, decode] = [directEncoder(name), decoder(name)];
  const read = (message) => encode(decode(message)).toString('base64');
  fc.assert(
    fc.property(fc.array(result, { maxLength: 5 }), (results) => {
      expect(read(encodeResults(field, results))).toBe(read(encode({ results: results.map(resultMessage) })));
    }),
    { seed: 1, numRuns: 200 },
  );
});

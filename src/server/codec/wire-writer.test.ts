import protobuf from 'protobufjs';
import { expect, test } from 'vitest';
import { WireWriter } from './wire-writer.js';

test.each([0, 125, 126, 127, 128, 16_383, 16_384, 2_100_000])(
  'nested messages around %i bytes get their lengths',
  (sizeBytes) => {
    const content = Buffer.alloc(sizeBytes, 'abc');
    const writer = new WireWriter(16);
    const outer = writer.open(10);
    const inner = writer.open(18);
    writer.raw(content).close(inner);
    writer.close(outer);
    const expected = protobuf.Writer.create().uint32(10).fork().uint32(18).bytes(content).ldelim().finish();
    expect(writer.finish().equals(expected)).toBe(true);
  },
);

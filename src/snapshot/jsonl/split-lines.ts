import { MIB } from '../../base/limits.js';

/** Fits the largest value with every byte escaped, plus the line's other fields. */
const MAX_LINE_BYTES = 20 * MIB;
const NEWLINE = 0x0a;

/** Yields the lines that each chunk completes. They stay bytes, so that invalid UTF-8 can be traced to its line. */
export async function* splitLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer[], void> {
  let start: Buffer[] = [];
  let startBytes = 0;
  for await (const chunk of chunks) {
    const lines: Buffer[] = [];
    let from = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, from)) {
      const last = chunk.subarray(from, end);
      lines.push(startBytes === 0 ? last : Buffer.concat([...start, last]));
      [start, startBytes, from] = [[], 0, end + 1];
    }
    yield lines;
    start.push(chunk.subarray(from));
    startBytes += chunk.length - from;
    if (startBytes > MAX_LINE_BYTES) throw new RangeError(`it is longer than ${MAX_LINE_BYTES} bytes`);
  }
  yield [Buffer.concat(start)];
}

// CSV files as sources, and their rows as typed values.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { text as readText } from 'node:stream/consumers';
import type { Rejection, Source, SourceRecord } from '@ebbstore/client';
import { parse } from 'csv-parse';
import { z } from 'zod';

export interface Row {
  readonly header: readonly string[];
  readonly cells: readonly string[];
}

export const text = z.string().min(1, 'expected some text');
export const whole = z
  .string()
  .regex(/^-?\d+$/, 'expected digits only')
  .transform(Number)
  .pipe(z.int());
/** Seconds would pass for milliseconds early in 1970, and every window would be a thousand times too long. */
export const epochMs = whole.pipe(z.number().min(1e11, 'expected milliseconds since 1970, not seconds'));
export const decimal = z
  .string()
  .regex(/^-?\d+(\.\d+)?(e[+-]?\d+)?$/i, 'expected a number such as 12.5')
  .transform(Number);

export interface RowReader<T> {
  (record: SourceRecord<Row>): T;
  readonly columns: readonly string[];
}

/** Gives a `decode` function, which throws for a row that does not fit. */
export function rowOf<Shape extends z.ZodRawShape>(shape: Shape): RowReader<z.output<z.ZodObject<Shape>>> {
  const schema = z.object(shape);
  const read = ({ value: { header, cells } }: SourceRecord<Row>): z.output<typeof schema> => {
    if (cells.length !== header.length) {
      throw new Error(`It has ${cells.length} fields, and the header has ${header.length}.`);
    }
    const row = Object.fromEntries(header.map((name, index) => [name, cells[index]]));
    const { data, error } = schema.safeParse(row);
    if (!error) return data;
    const faults = error.issues.map(
      ({ path: [name], message }) => `${String(name)} is ${JSON.stringify(row[String(name)])}: ${message}.`,
    );
    throw new Error(faults.join(' '));
  };
  return Object.assign(read, { columns: Object.keys(shape) });
}

/** A row's offset is its line number. */
export function csvSource(path: string, columns: readonly string[], batchSize = 1024): Source<Row> {
  return {
    async *read({ position = 0n }) {
      const parser = parse({
        bom: true,
        delimiter: await delimiterOf(path),
        record_delimiter: ['\r\n', '\n', '\r'],
        info: true,
        trim: true,
        relax_column_count: true,
        skip_records_with_empty_values: true,
      });
      // An error of either stream surfaces in the loop.
      pipeline(createReadStream(path), parser, () => {});
      let header: string[] | undefined;
      let batch: SourceRecord<Row>[] = [];
      for await (const { record: cells, info } of parser as AsyncIterable<{
        record: string[];
        info: { lines: number };
      }>) {
        if (!header) header = headerOf(path, cells, columns);
        else if (info.lines >= position) batch.push({ offset: info.lines, value: { header, cells } });
        if (batch.length < batchSize) continue;
        yield batch;
        batch = [];
      }
      if (!header) throw new Error(`${path} is empty.`);
      if (batch.length > 0) yield batch;
    },
  };
}

/** The first that the header uses. The parser's own detection takes the `_` of `time_ms` for one. */
async function delimiterOf(path: string): Promise<string> {
  if (!(await stat(path)).isFile())
    throw new Error(`${path} is not a file. A source must be able to start again.`);
  const start = await readText(createReadStream(path, { end: 4095 }));
  return /[,;\t|]/.exec(start)?.[0] ?? ',';
}

function headerOf(path: string, cells: readonly string[], columns: readonly string[]): string[] {
  const header = cells.map((name) => name.toLowerCase().replaceAll(' ', '_'));
  if (columns.every((column) => header.filter((name) => name === column).length === 1)) return header;
  const found = JSON.stringify(cells.join(',').slice(0, 200));
  throw new Error(`The first row of ${path} must name each of ${columns.join(', ')} once, and is ${found}.`);
}

/** Names a row that was left out, and makes the run end with a failure. */
export function reportRejection({ input, record, reason, message }: Rejection): void {
  console.error(`Line ${record.offset} of ${input} was left out as ${reason}. ${message}`);
  process.exitCode = 1;
}

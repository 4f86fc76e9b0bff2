// Results are printed as Markdown tables, which go into the manual as they are.
import type { Measured } from './load.js';
import type { Server } from './servers.js';

export interface Settings {
  /** Of each side's turn. */
  readonly seconds: number;
  readonly rounds: number;
  readonly keys: number;
}

export interface Side {
  readonly name: string;
  readonly server: Server;
  run(): Promise<Measured>;
}

export interface Comparison {
  readonly more?: readonly ('longest' | 'memory')[];
  /**
   * No rest between turns, for sides on one server, which then share its background work evenly. Each turn is
   * compared with its neighbour, which met the machine at the same speed.
   */
  readonly isBackToBack?: boolean;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] as number) + (sorted[sorted.length >> 1] as number)) / 2;
}

export const whole = (value: number): string => Math.round(value).toLocaleString('en');
export const millis = (valueMs: number): string => `${valueMs.toFixed(valueMs < 1 ? 3 : 1)} ms`;
export const mebibytes = (sizeBytes: number): string => `${whole(sizeBytes / 2 ** 20)} MiB`;

export function printTable(
  title: string,
  headings: readonly string[],
  rows: readonly (readonly string[])[],
): void {
  const isUsed = (_cell: string, column: number): boolean => rows.some((cells) => cells[column] !== '');
  const lines = [headings, headings.map(() => '---'), ...rows].map(
    (cells) => `| ${cells.filter(isUsed).join(' | ')} |`,
  );
  console.log(`\n**${title}**\n\n${lines.join('\n')}`);
}

/** The cells for a measurement's p99 and its longest wait. */
export function tailOf({ latencyMs }: Measured): string[] {
  return [millis(latencyMs?.p99 ?? 0), millis(latencyMs?.max ?? 0)];
}

/** Runs the sides in turns, and prints each beside the first. */
export async function compare(
  title: string,
  sides: readonly Side[],
  rounds: number,
  { more = [], isBackToBack = false }: Comparison = {},
): Promise<void> {
  const turns = sides.map((side) => ({ side, runs: [] as Measured[], peakBytes: 0 }));
  for (let round = 0; round < rounds; round++) {
    for (const each of turns) {
      const run = each.side.run();
      each.peakBytes = Math.max(each.peakBytes, await each.side.server.peakDuring(run));
      each.runs.push(await run);
      if (!isBackToBack) await each.side.server.settle();
    }
  }
  const ratesOf = (runs: readonly Measured[] = []): number[] => runs.map(({ perSecond }) => perSecond);
  const baseline = ratesOf(turns[0]?.runs);
  const ratioOf = (rates: readonly number[]): number =>
    isBackToBack
      ? median(rates.map((rate, round) => rate / (baseline[round] as number)))
      : median(rates) / median(baseline);
  const headings = { longest: 'Longest', memory: 'Peak anonymous memory' };
  printTable(
    title,
    [
      'Side',
      'Median a second',
      'Lowest to highest',
      'Ratio',
      'p50',
      'p99',
      ...more.map((name) => headings[name]),
    ],
    turns.map(({ side, runs, peakBytes }) => {
      const rates = ratesOf(runs);
      const latencies = runs.flatMap(({ latencyMs }) => latencyMs ?? []);
      const percentile = (name: 'p50' | 'p99'): string =>
        latencies.length > 0 ? millis(median(latencies.map((each) => each[name]))) : '';
      const cells = {
        longest: millis(Math.max(...latencies.map(({ max = 0 }) => max))),
        memory: mebibytes(peakBytes),
      };
      return [
        side.name,
        whole(median(rates)),
        `${whole(Math.min(...rates))} to ${whole(Math.max(...rates))}`,
        `${ratioOf(rates).toFixed(2)}×`,
        percentile('p50'),
        percentile('p99'),
        ...more.map((name) => cells[name]),
      ];
    }),
  );
}

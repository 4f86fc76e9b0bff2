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

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] as number) + (sorted[sorted.length >> 1] as number)) / 2;
}

export const whole = (value: number): string => Math.round(value).toLocaleString('en');
export const millis = (valueMs: number): string => `${valueMs.toFixed(valueMs < 1 ? 3 : 1)} ms`;
export const mebibytes = (sizeBytes: number): string => `${whole(sizeBytes / 2 ** 20)} MiB`;

export function printTable(
  title: string,
  head: readonly string[],
  rows: readonly (readonly string[])[],
): void {
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`\n**${title}**\n\n${lines.join('\n')}`);
}

/** Runs the sides in turns, and prints each beside the first. */
export async function compare(title: string, sides: readonly Side[], rounds: number): Promise<void> {
  const runs = sides.map((): Measured[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, side] of sides.entries()) {
      runs[index]?.push(await side.run());
      await side.server.settle();
    }
  }
  const ratesOf = (measured: readonly Measured[] = []): number[] =>
    measured.map(({ perSecond }) => perSecond);
  const baseline = median(ratesOf(runs[0]));
  printTable(
    title,
    ['Side', 'Median a second', 'Lowest to highest', 'Ratio', 'p50', 'p99'],
    runs.map((measured, index) => {
      const rates = ratesOf(measured);
      const latencies = measured.flatMap(({ latencyMs }) => latencyMs ?? []);
      const percentile = (name: 'p50' | 'p99'): string =>
        latencies.length > 0 ? millis(median(latencies.map((each) => each[name]))) : '';
      const spread = `${whole(Math.min(...rates))} to ${whole(Math.max(...rates))}`;
      return [
        sides[index]?.name ?? '',
        whole(median(rates)),
        spread,
        `${(median(rates) / baseline).toFixed(2)}×`,
        percentile('p50'),
        percentile('p99'),
      ];
    }),
  );
}

import { Presets, SingleBar } from 'cli-progress';
import { showSize } from './output.js';

/**
 * Starts a progress bar on standard error, drawn only if that is a terminal. With no total it shows the count alone.
 */
export function progressBar(
  label: string,
  total: number | undefined,
  show: (amount: number) => string = String,
): SingleBar {
  const bar = new SingleBar(
    {
      format: total === undefined ? '{label} {value}' : '{label} {bar} {percentage}% {value} of {total}',
      formatValue: (amount, _options, type) =>
        type === 'value' || type === 'total' ? show(amount) : String(amount),
      stream: process.stderr,
      clearOnComplete: true,
      // Otherwise cli-progress switches the terminal's line wrapping off, and an interrupt leaves it off.
      linewrap: true,
    },
    Presets.shades_classic,
  );
  bar.start(total ?? Number.MAX_SAFE_INTEGER, 0, { label });
  return bar;
}

export async function* withProgress(
  label: string,
  totalBytes: number | undefined,
  chunks: AsyncIterable<Buffer>,
): AsyncGenerator<Buffer, void> {
  const bar = progressBar(label, totalBytes, showSize);
  try {
    for await (const chunk of chunks) {
      bar.increment(chunk.length);
      yield chunk;
    }
  } finally {
    bar.stop();
  }
}

import fc from 'fast-check';
import { Comparison } from './comparison.js';
import { Core } from './core.js';
import { show } from './store-rules.js';

/** Small enough that flushes come by themselves, in the middle of things. */
const BUFFER_BYTES = 96 << 10;

/** `EBBSTORE_MODEL_SEED` tries other histories. A failure shows the shrunk history, step by step. */
export async function checkHistories(
  histories,
  { seed: defaultSeed, numRuns, forMs = Infinity },
): Promise<void> {
  const endMs = Date.now() + forMs;
  const core = await Core.start(BUFFER_BYTES);
  const property = fc.asyncProperty(histories, async (history) => {
    // Stopped here, since fast-check's own time limit would leave a history running.
    if (Date.now() > endMs) return;
    const comparison = new Comparison(core);
    try {
      await comparison.follow(history);
    } catch (cause) {
      const lines = [history.inputs, ...history.states, ...comparison.trace.slice(-60)].map(show);
      await core.restart();
      throw new Error(`${lines.join('\n')}\n\n${cause.stack}`);
    }
  });
  try {
    const seed = Number(process.env.EBBSTORE_MODEL_SEED ?? defaultSeed);
    const outcome = await fc.check(property, { seed, numRuns });
    if (outcome.failed)
      throw new Error(`History ${outcome.numRuns} of seed ${seed}:\n${outcome.errorInstance?.message}`);
  } finally {
    await core.dispose();
  }
}

import { sidesOf, withRivals } from '../harness/drivers.js';
import { compare, type Settings, whole } from '../harness/report.js';

const GROWTH = 10;

/** Get then put from Go, with the usual keys and with ten times as many. Turns should be long enough to hold a flush. */
export async function scale(settings: Settings): Promise<void> {
  const { seconds, rounds } = settings;
  for (const keys of [settings.keys, GROWTH * settings.keys]) {
    await withRivals({ workload: 'fill', keys }, async (rivals) => {
      const sides = sidesOf(rivals, { language: 'go', workload: 'uniform', keys, seconds }).map((side) => ({
        ...side,
        // Some machines drop pages that were idle during the other side's turn.
        run: async () => {
          await side.server.warmCache();
          return side.run();
        },
      }));
      await compare(`Get then put from go for ${seconds} s, ${whole(keys)} keys, uniform`, sides, rounds, {
        more: ['memory'],
      });
    });
  }
}

import { sidesOf, withRivals } from '../harness/drivers.js';
import { compare, type Settings, whole } from '../harness/report.js';

/** Each store holds about what a million small values take. */
const CASES = [
  { what: 'values of 10 KB', share: 1 / 100, flags: ['-value-bytes=10000'] },
  { what: 'values of 1 MB', share: 1 / 10_000, flags: ['-value-bytes=1000000'] },
  { what: 'keys of 500 bytes', share: 1 / 5, flags: ['-key-bytes=500'] },
];

export async function sizes(settings: Settings): Promise<void> {
  const { seconds, rounds } = settings;
  for (const { what, share, flags } of CASES) {
    const keys = Math.ceil(share * settings.keys);
    await withRivals({ workload: 'fill', keys, flags }, (rivals) =>
      compare(
        `Get then put, ${whole(keys)} ${what}`,
        sidesOf(rivals, { language: 'go', workload: 'uniform', keys, seconds, flags }),
        rounds,
      ),
    );
  }
}

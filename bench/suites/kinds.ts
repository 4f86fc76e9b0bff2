import { sidesOf, withRivals } from '../harness/drivers.js';
import { compare, type Settings, whole } from '../harness/report.js';

const MAP_ENTRIES = 10;

/** Redis keeps one TTL for a whole collection, which is less than ebbstore does, and needs a command for it. */
const TITLES = {
  'map-range': `Map range of ${MAP_ENTRIES} entries, against HGETALL`,
  'map-put': 'Map put, against HSET and PEXPIRE',
  add: 'Add, against INCRBY and PEXPIRE',
  timers: 'Set and delete a timer, against ZADD and ZREM',
  append: 'Append, against RPUSH and PEXPIRE',
};

export function kinds(settings: Settings): Promise<void> {
  const { seconds, rounds } = settings;
  const keys = Math.ceil(settings.keys / MAP_ENTRIES);
  return withRivals({ workload: 'fill-maps', keys }, async (rivals) => {
    for (const [workload, title] of Object.entries(TITLES))
      await compare(
        `${title}, ${whole(keys)} keys`,
        sidesOf(rivals, { language: 'go', workload, keys, seconds }),
        rounds,
      );
  });
}

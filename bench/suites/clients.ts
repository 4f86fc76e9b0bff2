import { type Language, REDIS_CLIENTS, runTurn, sidesOf, withRivals } from '../harness/drivers.js';
import { compare, type Settings, whole } from '../harness/report.js';

/** The same get then put from each language. */
export function clients({ seconds, rounds, keys }: Settings): Promise<void> {
  return withRivals({ workload: 'fill', keys }, async (rivals) => {
    for (const language of Object.keys(REDIS_CLIENTS) as Language[]) {
      for (const workload of ['uniform', 'zipf']) {
        const turn = { language, workload, keys, seconds };
        const sides = sidesOf(rivals, turn);
        if (language === 'java' && workload === 'uniform') {
          const { ebbstore: server } = rivals;
          sides.push({
            name: "Flink's RocksDB: no network, no fsync",
            server,
            run: () => runTurn('flink-rocksdb', server, turn),
          });
        }
        await compare(`Get then put from ${language}, ${whole(keys)} keys, ${workload}`, sides, rounds);
      }
    }
  });
}

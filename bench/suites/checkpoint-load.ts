import { DRIVER_STORE, runTurn } from '../harness/drivers.js';
import type { Measured } from '../harness/load.js';
import { compare, mebibytes, printTable, type Settings, type Side, whole } from '../harness/report.js';
import { repositoryFlags, type Traffic, trafficDuring } from '../harness/repository.js';
import { type Server, startEbbstore } from '../harness/servers.js';

const DRIVER = { language: 'go', flags: ['-distinct-values'] } as const;

/** Get then put from Go at full speed, with no repository and with a checkpoint each second. */
export async function checkpointLoad({ keys, seconds, rounds }: Settings): Promise<void> {
  const plain = await startEbbstore();
  const checkpointed = await startEbbstore((server) => repositoryFlags(server, '1s'));
  try {
    for (const server of [plain, checkpointed]) {
      await runTurn('ebbstore', server, { ...DRIVER, workload: 'fill', keys, seconds: 0 });
      await server.settle();
    }
    const turn = (server: Server): Promise<Measured> =>
      runTurn('ebbstore', server, { ...DRIVER, workload: 'uniform', keys, seconds });
    const traffics: Traffic[] = [];
    const watchedTurn = async (server: Server): Promise<Measured> => {
      let measured: Measured = { perSecond: 0 };
      const traffic = await trafficDuring(server, DRIVER_STORE, async () => {
        measured = await turn(server);
      });
      traffics.push(traffic);
      return measured;
    };
    const side = (name: string, server: Server, run: typeof turn): Side => ({
      name,
      server,
      run: () => server.warmCache().then(() => run(server)),
    });
    const sides = [
      side('No repository', plain, turn),
      side('A checkpoint each second', checkpointed, watchedTurn),
    ];
    await compare(
      `Get then put from go for ${seconds} s with checkpoints, ${whole(keys)} keys`,
      sides,
      rounds,
      { more: ['memory'] },
    );
    printTable(
      `The repository meanwhile, ${whole(keys)} keys`,
      [
        'Greatest age of the newest checkpoint',
        'Deltas',
        'All uploads',
        'Ratio',
        'Most files in a checkpoint',
      ],
      traffics.map(({ oldestMs, deltaBytes, allBytes, mostFiles }) => [
        `${(oldestMs / 1000).toFixed(2)} s`,
        mebibytes(deltaBytes),
        mebibytes(allBytes),
        `${(allBytes / deltaBytes).toFixed(2)}×`,
        whole(mostFiles),
      ]),
    );
  } finally {
    plain.discard();
    checkpointed.discard();
  }
}

import { connect } from '@ebbstore/client';
import { keyStream } from '../harness/data.js';
import { drive, IN_FLIGHT } from '../harness/load.js';
import { compare, type Settings, whole } from '../harness/report.js';
import { startIdleServer } from '../harness/servers.js';
import { filledStore, VALUE_STATES, withEbbstore } from '../harness/subjects.js';

const CACHED_KEYS = 10_000;

/** Reads on a stream, beside the most that grpc-js itself can carry. */
export async function reads({ seconds, rounds }: Settings): Promise<void> {
  const idleServer = await startIdleServer();
  const idleClient = connect(idleServer.address);
  await withEbbstore(async (client, server) => {
    const idle = (await idleClient.open('s', VALUE_STATES)).value;
    const ours = await filledStore(client, 's', CACHED_KEYS);
    const nextKey = keyStream('uniform', CACHED_KEYS);
    for (const inFlight of [IN_FLIGHT, 1]) {
      const sides = [
        {
          name: 'Do-nothing server',
          server: idleServer,
          run: () => drive(() => idle.get(nextKey()), seconds, inFlight),
        },
        { name: 'ebbstore', server, run: () => drive(() => ours.get(nextKey()), seconds, inFlight) },
      ];
      await compare(
        `Reads of ${whole(CACHED_KEYS)} cached keys, ${whole(inFlight)} in flight`,
        sides,
        rounds,
      );
    }
  });
  await idleClient.close();
  idleServer.discard();
}

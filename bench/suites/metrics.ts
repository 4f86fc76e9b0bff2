import { get } from 'node:http';
import { join } from 'node:path';
import { keyStream } from '../harness/data.js';
import { drive, type Measured } from '../harness/load.js';
import { compare, type Settings } from '../harness/report.js';
import type { Server } from '../harness/servers.js';
import { filledStore, getThenPut, withEbbstore } from '../harness/subjects.js';

/** Few enough to stay in the write buffer, where a server is fastest and so a cost shows most. */
const KEYS = 100_000;
const SCRAPE_EVERY_MS = 1000;

const httpSocketOf = ({ directory }: Server): string => join(directory, 'http');

export async function metrics({ seconds, rounds }: Settings): Promise<void> {
  await withEbbstore((plainClient, plain) =>
    withEbbstore(
      async (client, watched) => {
        const nextKey = keyStream('uniform', KEYS);
        const without = getThenPut(await filledStore(plainClient, 's', KEYS), nextKey);
        const withMetrics = getThenPut(await filledStore(client, 's', KEYS), nextKey);
        const scraped = (): Promise<Measured> => {
          const scrape = (): unknown =>
            get({ socketPath: httpSocketOf(watched), path: '/metrics' }, (response) => response.resume());
          const scraping = setInterval(scrape, SCRAPE_EVERY_MS);
          return drive(withMetrics, seconds).finally(() => clearInterval(scraping));
        };
        const sides = [
          { name: 'No metrics', server: plain, run: () => drive(without, seconds) },
          { name: 'Scraped every second', server: watched, run: scraped },
        ];
        await compare('The cost of metrics on get then put', sides, rounds);
      },
      (server) => ['--http', `unix:${httpSocketOf(server)}`],
    ),
  );
}

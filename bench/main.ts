import { availableParallelism, cpus } from 'node:os';
import { Argument, program } from 'commander';
import { count, parsedBy } from '../src/cli/arguments/parsers.js';
import type { Settings } from './harness/report.js';
import { checkpointLoad } from './suites/checkpoint-load.js';
import { checkpoints } from './suites/checkpoints.js';
import { churn } from './suites/churn.js';
import { cleanup } from './suites/cleanup.js';
import { clients } from './suites/clients.js';
import { costs } from './suites/costs.js';
import { examples } from './suites/examples.js';
import { getPut } from './suites/get-put.js';
import { ghz } from './suites/ghz.js';
import { handOver } from './suites/hand-over.js';
import { hugeKey } from './suites/huge-key.js';
import { kafka } from './suites/kafka.js';
import { kinds } from './suites/kinds.js';
import { manyStores } from './suites/many-stores.js';
import { memoryCap } from './suites/memory-cap.js';
import { metrics } from './suites/metrics.js';
import { reads } from './suites/reads.js';
import { restart } from './suites/restart.js';
import { rolling } from './suites/rolling.js';
import { scale } from './suites/scale.js';
import { sizes } from './suites/sizes.js';
import { snapshots } from './suites/snapshots.js';
import { windowJobs, worker } from './suites/worker.js';

const SUITES: Record<string, (settings: Settings) => Promise<void>> = {
  'get-put': getPut,
  worker,
  windows: windowJobs,
  rolling,
  kafka,
  examples,
  kinds,
  reads,
  ghz,
  clients,
  sizes,
  costs,
  metrics,
  scale,
  restart,
  'memory-cap': memoryCap,
  'huge-key': hugeKey,
  'many-stores': manyStores,
  cleanup,
  churn,
  snapshots,
  checkpoints,
  'checkpoint-load': checkpointLoad,
  'hand-over': handOver,
};

await program
  .name('npm run bench --')
  .description('Measures ebbstore beside others, on Linux. Run it with nothing else running.')
  .addArgument(
    new Argument('[suites...]', 'what to measure')
      .choices(Object.keys(SUITES))
      .default(Object.keys(SUITES), 'all'),
  )
  .option('--seconds <count>', "the length of each side's turn", parsedBy(count), 10)
  .option('--rounds <count>', 'how many turns each side gets', parsedBy(count), 3)
  .option('--keys <count>', 'how many keys a store holds', parsedBy(count), 1_000_000)
  .action(async (suites: string[], settings: Settings) => {
    console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`);
    for (const name of suites) await SUITES[name]?.(settings);
  })
  .parseAsync();

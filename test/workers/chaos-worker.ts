// The visits job as a process. Its parent says how far it may read, and hears when it gets there.
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, createWorker, type Source } from '@ebbstore/client';
import { visits } from '../../examples/visits/job.js';
import { asRow, requests } from '../examples/streams.js';

const [address, store = '', outputFile = '', rowCount] = process.argv.slice(2);
const rows = requests(Number(rowCount)).map(asRow);
let allowed = { below: 0, tellAt: 0 };
process.on('message', (message: typeof allowed) => {
  allowed = message;
});
process.on('disconnect', () => process.exit());

const source: Source<(typeof rows)[number]> = {
  async *read({ position = 0n, signal }) {
    for (let offset = Number(position); offset < rows.length && !signal.aborted; ) {
      if (offset >= allowed.tellAt) process.send?.(allowed.tellAt);
      if (offset >= allowed.below) await sleep(5);
      else yield [{ offset, value: rows[offset++] }];
    }
  },
};

const worker = createWorker(connect(address), visits, {
  store,
  sources: { requests: source },
  // The leading line break ends a line that a kill has cut short.
  sink: {
    write: (outputs) =>
      appendFileSync(outputFile, outputs.map((each) => `\n${JSON.stringify(each)};`).join('')),
  },
  commitEvery: '20ms',
  commitRecords: 11,
});
await worker.run().catch((error) => {
  console.error(error.reason ?? error);
  process.exit(1);
});
process.exit();

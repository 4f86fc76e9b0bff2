import { fileURLToPath } from 'node:url';
import { connect } from '@ebbstore/client';
import { Argument, InvalidArgumentError, program } from 'commander';
import { stringify } from 'csv-stringify/sync';
import { EXAMPLES, type Example } from './catalog.js';
import { csvSource } from './csv.js';
import { withLocalServer } from './local-server.js';

interface Options {
  readonly address?: string;
  readonly store?: string;
  readonly batchSize: number;
  readonly watermarkEvery: number;
}

function count(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number above 0.');
}

async function runExample(name: string, files: string[], options: Options): Promise<void> {
  const example = EXAMPLES[name] as Example;
  const inputs = Object.entries(example.inputs);
  if (files.length > 0 && files.length !== inputs.length) {
    throw new Error(`${name} takes a file for each of: ${Object.keys(example.inputs).join(', ')}.`);
  }
  const sources = Object.fromEntries(
    inputs.map(([input, columns], index) => {
      const sample = fileURLToPath(new URL(`../${name}/${input}.csv`, import.meta.url));
      return [input, csvSource(files[index] ?? sample, columns, options.batchSize)];
    }),
  );
  const print = (rows: readonly object[]): void => {
    process.stdout.write(stringify([...rows], { columns: example.columns.split(',') }));
  };
  const runAt = async (address: string): Promise<void> => {
    const client = connect(address, { connectTimeout: options.address ? '5s' : '30s' });
    console.log(example.columns);
    await example
      .run({ ...options, client, store: options.store ?? name, sources, print })
      .finally(() => client.close());
  };
  await (options.address ? runAt(options.address) : withLocalServer(runAt));
}

// The reader has gone, as `head` does.
process.stdout.on('error', () => process.exit(1));

await program
  .name('npm run example --')
  .description('Runs an example on CSV files, and prints CSV.')
  .addArgument(new Argument('<name>').choices(Object.keys(EXAMPLES)))
  .argument('[files...]', "one for each input (default: the example's sample)")
  .option(
    '--address <address>',
    'use this server and resume where the store is (default: a temporary server)',
  )
  .option('--store <name>', "default: the example's name")
  .option('--batch-size <rows>', 'the most rows in one transaction', count, 5000)
  .option('--watermark-every <rows>', 'for visitor-features: how often to send a watermark', count, 1)
  .action(runExample)
  .parseAsync()
  .catch((error: Error) => {
    console.error(error.message);
    process.exitCode = 1;
  });

// The options that say how to reach a server. They may stand before the command or after it.
import { type Command, Option } from 'commander';
import { usageError } from './failure.js';

export const DEFAULT_ADDRESS = '127.0.0.1:7411';
const HEADING = 'Connection:';

export function connectionOptions(): Option[] {
  const options = [
    new Option('--server <address>', 'host:port or unix:PATH')
      .env('EBBSTORE_SERVER')
      .default(DEFAULT_ADDRESS),
    new Option(
      '--timeout <duration>',
      'give up on a server that is silent for this long, 10s unless set',
    ).env('EBBSTORE_CLIENT_TIMEOUT'),
    // No `.env()` here: commander would treat any value of the variable as true, even "false".
    new Option('--tls', 'use TLS; --ca and --cert imply it (env: EBBSTORE_CLIENT_TLS)'),
    new Option('--ca <file>', 'trust these certificates only').env('EBBSTORE_CLIENT_CA'),
    new Option('--cert <file>', 'a client certificate, for mutual TLS').env('EBBSTORE_CLIENT_CERT'),
    new Option('--key <file>', "that certificate's private key").env('EBBSTORE_CLIENT_KEY'),
    new Option('--token-file <file>', 'holds a bearer token, as EBBSTORE_TOKEN can').env(
      'EBBSTORE_TOKEN_FILE',
    ),
  ];
  return options.map((option) => option.helpGroup(HEADING));
}

/** Makes the program accept the options, and pass them on to its command. One that the command is given itself wins. */
export function acceptBeforeCommand(program: Command): void {
  for (const option of connectionOptions()) program.addOption(option);
  program.hook('preAction', (_program, command) => {
    for (const option of program.options) {
      const name = option.attributeName();
      if (program.getOptionValueSource(name) !== 'cli') continue;
      if (
        !command.options.some(
          ({ long, helpGroupHeading }) => long === option.long && helpGroupHeading === HEADING,
        )
      )
        throw usageError(`${command.name()} connects to no server. Leave out ${option.long}.`);
      if (command.getOptionValueSource(name) !== 'cli')
        command.setOptionValueWithSource(name, program.getOptionValue(name), 'cli');
    }
  });
}

/** Returns the first argument that is not a connection option or the value of one. */
export function commandWord(args: readonly string[]): string | undefined {
  const options = connectionOptions();
  for (let index = 0; index < args.length; index++) {
    const word = args[index] as string;
    const option = options.find(({ long }) => word === long || word.startsWith(`${long}=`));
    if (!option) return word;
    if (option.required && word === option.long) index++;
  }
  return undefined;
}

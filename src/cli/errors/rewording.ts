// The server words its errors for programs, and so names RPCs and their fields. A person at a shell needs the command
// or the option instead.

/** Each phrase of the server's, and what a command says in its place. */
export const REWORDINGS: ReadonlyMap<string, string> = new Map([
  ['Create it with Open.', '`ebbstore stores` lists the stores.'],
  ['Declare it with Open.', '`ebbstore describe STORE` lists the states.'],
  [
    'Make them agree with Open.',
    'Declare them alike first. `ebbstore ttl` changes a TTL, and `ebbstore relabel` a codec.',
  ],
  [
    'connected owner. Stop it first.',
    'connected owner. Stop the worker that owns it, and run the command again.',
  ],
  [
    'Claim it to bring it here.',
    'Start its worker here, or run `ebbstore checkpoints restore STORE --missing`.',
  ],
  ['Work there, or claim it back.', 'Run the command against that server, with --server.'],
  ['Set `replace`', 'Give --replace'],
  ['set `replace`', 'give --replace'],
  ['Set `create`', 'Give --create'],
  ['Set event_time_ms', 'Set --event-time'],
  ['event_time_ms', '--event-time'],
  ['key_prefix', '--prefix'],
  ['source_count', 'The number of old partitions'],
  ['Send int64_value, not double_value.', 'Give a whole number.'],
  ['Send less.', 'Give less.'],
]);

const escaped = [...REWORDINGS.keys()].map((phrase) => phrase.replaceAll('.', '\\.'));
/** Quoted text matches first, so that a user's name or key stays as it is. */
const PHRASES = new RegExp(
  [/"(?:[^"\\]|\\.)*"/.source, ...escaped.map((phrase) => `(?<!\\w)${phrase}`)].join('|'),
  'g',
);

export function forCommandLine(message: string): string {
  // A command sends one operation at a time, so its index says nothing.
  return message.replace(/^Operation 0: /, '').replace(PHRASES, (found) => REWORDINGS.get(found) ?? found);
}

// The sentences by which an error names the command that brings a store back. Each ends with its command, so that no
// full stop is copied with it.
import { showTime } from '../base/text.js';
import type { Checkpoint, Manifest } from './manifest/manifest.js';

export function restoreAdvice({ store, history }: Manifest, checkpoint: Checkpoint): string {
  const time = showTime(checkpoint.createdAtMs);
  const when = checkpoint.history === history ? '' : ', from before a drop or a restore,';
  const unless = checkpoint.positions.length > 0 ? ', but for those that an owner replays' : '';
  return (
    `Restoring checkpoint ${checkpoint.id}${when} loses the writes since ${time}${unless}. To do so, run: ` +
    `ebbstore checkpoints restore ${replacing(store, `${store}@${checkpoint.id}`)}`
  );
}

export function snapshotAdvice(store: string): string {
  return (
    'Restoring a snapshot loses the writes since it was taken. To do so, run: ' +
    `ebbstore restore ${replacing(store, 'FILE')}`
  );
}

/** A name that starts with a dash would be taken for an option. */
function replacing(store: string, source: string): string {
  return store.startsWith('-') ? `--replace -- ${store} ${source}` : `${store} ${source} --replace`;
}

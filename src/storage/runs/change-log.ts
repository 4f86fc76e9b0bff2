// Knows what has changed since a checkpoint, at no cost to a commit: the journal has it all. A checkpoint is taken at
// a cut, which is a named position in the journal. The journal from there on is folded into runs, as it grows and
// before a flush removes it. Only a run that outlives its part of the journal has to be synced.
import { randomUUID } from 'node:crypto';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Semaphore } from '../../base/concurrency/semaphore.js';
import { syncPath } from '../../base/durable-files.js';
import { type EbbError, shuttingDown, toEbbError } from '../../base/errors.js';
import { MIB } from '../../base/limits.js';
import type { Segments } from '../wal/recovery.js';
import { isBefore, type JournalPosition } from '../wal/wal-format.js';
import type { WriteAheadLog } from '../wal/write-ahead-log.js';
import { tierToMerge } from './merge-policy.js';
import type { Run } from './run-file.js';
import { laneOfDelta, type RunWorkers } from './run-workers.js';
import { changesFolder, type LoggedRun, loadSpans, SPANS_FILE, type Span, saveSpans } from './spans.js';

/** The journal is folded after this much, so that neither a checkpoint nor a flush has much of it to read. */
const FOLD_EVERY_BYTES = 64 * MIB;
/** Runs pile up only while no checkpoint gets through. */
const MAX_RUNS = 8;

/** Returns the spans whose changes the store's directory still has in full, and removes all other runs. */
export async function recoverSpans(directory: string, journal: Segments | undefined): Promise<Span[]> {
  const folder = changesFolder(directory);
  const saved = await loadSpans(folder);
  const end = endOf(saved);
  const spans = journal && end && end.segment >= journal.first && end.segment <= journal.next ? saved : [];
  const kept = new Set(
    spans.flatMap(({ runs }) => [join(folder, SPANS_FILE), ...runs.map(({ path }) => path)]),
  );
  for (const name of await readdir(folder).catch(() => []))
    if (!kept.has(join(folder, name))) await rm(join(folder, name));
  return spans;
}

/** One store's changes since its last checkpoint. If it loses them, the next checkpoint has to be a whole one. */
export class ChangeLog {
  /** Why it last lost the changes. */
  loss: EbbError | undefined;
  private readonly folder: string;
  /** How far the journal is folded. Undefined while there is no cut. */
  private end: JournalPosition | undefined;
  private readonly synced: WeakSet<LoggedRun>;
  private unfoldedBytes = 0;
  /** Orders all changes to `spans`. */
  private readonly steps = new Semaphore();
  /** A merge can take long, so it runs beside the steps, and holds up no flush. */
  private readonly merges = new Semaphore();
  private readonly closing = new AbortController();

  constructor(
    private readonly directory: string,
    private readonly wal: WriteAheadLog,
    private readonly workers: RunWorkers,
    private spans: Span[],
  ) {
    this.folder = changesFolder(directory);
    this.end = endOf(spans);
    this.synced = new WeakSet(this.runs);
  }

  /** The disk space that it takes. */
  get sizeBytes(): number {
    return this.runs.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  }

  private get runs(): LoggedRun[] {
    return this.spans.flatMap(({ runs }) => runs);
  }

  /** Call it after each commit. */
  grew(journalBytes: number): void {
    this.unfoldedBytes += journalBytes;
    if (this.unfoldedBytes < FOLD_EVERY_BYTES || !this.end) return;
    const position = this.position();
    this.step(async () => this.foldTo(await position)).then(
      () => this.shorten(),
      () => {},
    );
  }

  /** Forgets all cuts but this one, and the changes before it. Returns whether it has all changes since. */
  async resumeFrom(cut: string | undefined): Promise<boolean> {
    await this.step(async () => {
      const index = this.spans.findIndex((span) => span.cut === cut);
      const span = this.spans[index];
      if (!span) return this.clear();
      const runs = this.spans.slice(index).flatMap((later) => later.runs);
      const gone = this.runs.filter((run) => !runs.includes(run));
      span.runs = runs;
      this.spans = [span];
      // After a restart, the journal before the cut may not have been folded again.
      if (this.end && isBefore(this.end, span.start)) this.end = span.start;
      await this.remove(gone);
    });
    return this.spans.length > 0;
  }

  /** Makes a cut between all that is committed now and all that follows. Resolves once a restart would know it. */
  cut(cut: string): Promise<void> {
    const position = this.position();
    return this.step(async () => {
      const start = await position;
      this.end ??= start;
      this.spans.push({ cut, start, runs: [] });
      await this.save();
      await this.foldTo(start);
    });
  }

  /**
   * Returns one run with the changes from the cut that `resumeFrom` kept to the one that was made after it, or
   * undefined if they were lost. Its file is there until the next `resumeFrom`.
   */
  async delta(): Promise<Run | undefined> {
    const [span, next] = this.spans;
    if (!span || !next) return undefined;
    await this.merges.run(async () => {
      // A run that has been lying on the disk is read through, so that no damage is uploaded.
      const [first, ...more] = span.runs;
      if (!first || more.length > 0 || this.synced.has(first)) await this.merge(span, span.runs, next.start);
    });
    this.closing.signal.throwIfAborted();
    const [logged] = this.spans.includes(span) ? span.runs : [];
    if (!logged) return undefined;
    const { end: _end, ...run } = logged;
    return run;
  }

  /** Call it before the journal up to this ended segment is given up. It must be on disk. */
  async outlive(segment: number): Promise<void> {
    await this.step(async () => {
      if (!this.end) return;
      await this.foldTo({ segment: segment + 1, offset: 0 });
      await this.sync();
    }).catch((thrown: unknown) => this.discard(thrown));
    void this.shorten();
  }

  /** Gives up the changes, and frees their disk space. */
  discard(reason: unknown): Promise<void> {
    return this.steps.run(() => this.lose(reason));
  }

  /** Stops its work. Whatever it has not saved is still in the journal. */
  async close(): Promise<void> {
    this.closing.abort(shuttingDown());
    await this.merges.run(() => {});
    await this.steps.run(() => {});
  }

  private position(): Promise<JournalPosition> {
    this.unfoldedBytes = 0;
    const position = this.wal.cut();
    // The step that waits for it may start only after it has failed.
    position.catch(() => {});
    return position;
  }

  /** A step that finds no room may be tried again. Any other failure loses the changes, but spares the store. */
  private step(work: () => Promise<void>): Promise<void> {
    return this.steps.run(async () => {
      if (this.closing.signal.aborted) return;
      try {
        await work();
      } catch (thrown) {
        if (toEbbError(thrown).reason === 'DISK_FULL') throw thrown;
        await this.lose(thrown);
      }
    });
  }

  private async lose(reason: unknown): Promise<void> {
    if (this.closing.signal.aborted) return;
    this.loss = toEbbError(reason);
    await Promise.allSettled([this.clear()]);
  }

  private async foldTo(target: JournalPosition): Promise<void> {
    const { directory, workers, closing } = this;
    for (let from = this.end; from && isBefore(from, target); from = this.end) {
      const start = from;
      // No run crosses a cut.
      const index = this.spans.findLastIndex((span) => !isBefore(start, span.start));
      const limit = this.spans[index + 1]?.start ?? target;
      const to = isBefore(limit, target) ? limit : target;
      const { run, end } = await workers.fold({ directory, from, to }, this.newPath(), closing.signal);
      this.spans[index]?.runs.push({ ...run, end });
      this.end = end;
    }
  }

  /** A merge that fails is tried again later, or by the next checkpoint. */
  private async shorten(): Promise<void> {
    const shortening = this.merges.run(async () => {
      const span = this.spans.at(-1);
      const start = span && tierToMerge(span.runs, MAX_RUNS);
      const last = span?.runs.at(-1);
      if (span && last && start !== undefined) await this.merge(span, span.runs.slice(start), last.end);
    });
    await Promise.allSettled([shortening]);
  }

  private async merge(span: Span, runs: readonly LoggedRun[], end: JournalPosition): Promise<void> {
    const inputs = [...runs];
    const merged = await this.workers
      .merge(inputs, false, this.newPath(), this.closing.signal, laneOfDelta)
      .catch(async (thrown: unknown) => {
        // A run that cannot be read never will be.
        if (toEbbError(thrown).reason === 'DISK_FULL') throw thrown;
        return this.discard(thrown);
      });
    if (!merged) return;
    await this.step(async () => {
      const holder = inputs[0] ? this.spans.find(({ runs }) => runs.includes(inputs[0] as LoggedRun)) : span;
      if (!holder) return rm(merged.run.path, { force: true });
      holder.runs.splice(Math.max(0, holder.runs.indexOf(inputs[0] as LoggedRun)), inputs.length, {
        ...merged.run,
        end,
      });
      if (inputs.some((run) => this.synced.has(run))) await this.sync();
      await this.remove(inputs);
    });
  }

  private async sync(): Promise<void> {
    const unsynced = this.runs.filter((run) => !this.synced.has(run));
    for (const { path } of unsynced) await syncPath(path);
    // A run's name must be on disk before the list that has it.
    if (unsynced.length > 0) await syncPath(this.folder);
    for (const run of unsynced) this.synced.add(run);
    await this.save();
  }

  private save(): Promise<void> {
    return saveSpans(
      this.folder,
      this.spans.map((span) => ({ ...span, runs: span.runs.filter((run) => this.synced.has(run)) })),
    );
  }

  /** Removes the files of runs that are no longer listed. */
  private async remove(runs: readonly LoggedRun[]): Promise<void> {
    if (runs.some((run) => this.synced.has(run))) await this.save();
    for (const { path } of runs) await rm(path, { force: true });
  }

  private async clear(): Promise<void> {
    if (this.spans.length === 0) return;
    const { runs } = this;
    this.spans = [];
    this.end = undefined;
    for (const path of [join(this.folder, SPANS_FILE), ...runs.map((run) => run.path)])
      await rm(path, { force: true });
  }

  private newPath(): string {
    return join(this.folder, `${randomUUID()}.run`);
  }
}

/** Returns how far the journal is folded into these spans. */
function endOf(spans: readonly Span[]): JournalPosition | undefined {
  return spans.flatMap(({ runs }) => runs).at(-1)?.end ?? spans[0]?.start;
}

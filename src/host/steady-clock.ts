import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { z } from 'zod';
import type { Cancel, Clock } from '../base/clock.js';

/** Time daemons make smaller corrections routinely, and those are followed at once. */
const LARGE_STEP_MS = 10_000;
/** How long a large step must last before the server follows it. */
const PROBATION_MS = 5 * 60_000;

const stepSchema = z.object({
  /** How far the wall clock is ahead of the server's time. Negative if it is behind. */
  stepMs: z.int(),
  /** The wall clock's reading just after the step. */
  wallMs: z.int(),
});

type Step = z.output<typeof stepSchema>;

/**
 * Follows the wall clock, but ignores a large step until it has lasted for PROBATION_MS. Expiry cannot be undone, so a
 * clock that is wrong for a moment must not be followed. Meanwhile time advances with the monotonic clock.
 */
export class SteadyClock implements Clock {
  private step: Step | undefined;
  /** The file that stores `step`, so that a restart does not cut its probation short. */
  private readonly stepFile: string;
  /** The wall clock minus the monotonic clock. Only a step or a sleep of the machine changes it. */
  private wallOffsetMs: number;
  /** The boot clock minus the monotonic clock. Only a sleep of the machine changes it. */
  private bootOffsetMs: number;

  constructor(
    private readonly machine: Clock,
    dataDirectory: string,
    private readonly log: Logger,
    /** The time since boot, sleep included. */
    private readonly bootMs = (): number => uptime() * 1000,
  ) {
    this.stepFile = join(dataDirectory, 'clock-step.json');
    this.wallOffsetMs = machine.wallMs() - machine.monotonicMs();
    this.bootOffsetMs = bootMs() - machine.monotonicMs();
    this.step = this.loadStep();
  }

  nowMs(): number {
    const wallMs = this.machine.wallMs();
    const monotonicMs = this.machine.monotonicMs();
    const jumpMs = wallMs - monotonicMs - this.wallOffsetMs;
    this.wallOffsetMs += jumpMs;
    if (Math.abs(jumpMs) >= LARGE_STEP_MS) this.noteStep(jumpMs - this.takeSleptMs(monotonicMs), wallMs);
    if (this.step && wallMs - this.step.wallMs >= PROBATION_MS) {
      this.log.warn({ stepMs: this.step.stepMs }, 'The step of the wall clock has lasted, and is followed');
      this.setStep(undefined);
    }
    return wallMs - (this.step?.stepMs ?? 0);
  }

  wallMs(): number {
    return this.machine.wallMs();
  }

  monotonicMs(): number {
    return this.machine.monotonicMs();
  }

  after(delayMs: number, callback: () => void): Cancel {
    return this.machine.after(delayMs, callback);
  }

  private takeSleptMs(monotonicMs: number): number {
    const sleptMs = this.bootMs() - monotonicMs - this.bootOffsetMs;
    this.bootOffsetMs += sleptMs;
    return sleptMs;
  }

  private noteStep(byMs: number, wallMs: number): void {
    if (Math.abs(byMs) < LARGE_STEP_MS) return;
    const stepMs = Math.round((this.step?.stepMs ?? 0) + byMs);
    if (Math.abs(stepMs) < LARGE_STEP_MS) {
      this.log.info('The wall clock is back where it was expected');
      this.setStep(undefined);
      return;
    }
    this.log.warn(
      { stepMs, probationMs: PROBATION_MS },
      'The wall clock has stepped. The server keeps its own time until the step has lasted',
    );
    this.setStep({ stepMs, wallMs });
  }

  private setStep(step: Step | undefined): void {
    this.step = step;
    try {
      if (step) writeFileSync(this.stepFile, JSON.stringify(step));
      else rmSync(this.stepFile, { force: true });
    } catch (err) {
      this.log.warn({ err }, 'Could not record the step of the wall clock');
    }
  }

  /** Returns the recorded step, if it is still on probation. */
  private loadStep(): Step | undefined {
    try {
      const step = stepSchema.parse(JSON.parse(readFileSync(this.stepFile, 'utf8')));
      const lastedMs = this.machine.wallMs() - step.wallMs;
      if (lastedMs >= 0 && lastedMs < PROBATION_MS) return step;
      this.setStep(undefined);
    } catch {
      // The file exists only if the last server stopped during a probation.
    }
    return undefined;
  }
}

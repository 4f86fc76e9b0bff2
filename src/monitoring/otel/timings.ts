import type { Attributes } from '@opentelemetry/api';
import { type CallMeasurement, probes } from '../../base/probes.js';
import { Histogram } from '../histogram.js';
import { rpcAttributes } from './rpc-attributes.js';

const BOUNDARIES_MS = [0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000, 60_000];

interface CallSeries {
  readonly attributes: Attributes;
  readonly durations: Histogram;
}

/** How long calls, fsyncs and flushes have taken, from now until the process ends. */
export class Timings {
  readonly fsyncs = new Histogram(BOUNDARIES_MS);
  readonly flushes = new Histogram(BOUNDARIES_MS);
  /**
   * The call series, by RPC path and then by outcome. Only the contract's paths are reported, so the map stays small.
   */
  private readonly byPath = new Map<string, Map<string | number, CallSeries>>();

  constructor() {
    probes.call.listen((call) => this.seriesOf(call).durations.record(call.endMs - call.startMs));
    probes.fsync.listen((durationMs) => this.fsyncs.record(durationMs));
    probes.flush.listen((durationMs) => this.flushes.record(durationMs));
  }

  get calls(): CallSeries[] {
    return [...this.byPath.values()].flatMap((outcomes) => [...outcomes.values()]);
  }

  private seriesOf(call: CallMeasurement): CallSeries {
    let outcomes = this.byPath.get(call.path);
    if (!outcomes) {
      outcomes = new Map();
      this.byPath.set(call.path, outcomes);
    }
    const outcome = call.reason ?? call.code;
    let series = outcomes.get(outcome);
    if (!series) {
      series = { attributes: rpcAttributes(call), durations: new Histogram(BOUNDARIES_MS) };
      outcomes.set(outcome, series);
    }
    return series;
  }
}

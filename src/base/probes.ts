// Channels on which the lower layers report single measurements. A probe costs nothing until monitoring listens.
import { channel } from 'node:diagnostics_channel';

export class Probe<Measurement> {
  private readonly channel;

  constructor(name: string) {
    this.channel = channel(`ebbstore.${name}`);
  }

  get isHeard(): boolean {
    return this.channel.hasSubscribers;
  }

  report(measurement: Measurement): void {
    this.channel.publish(measurement);
  }

  /** Returns a function that removes the listener. */
  listen(listener: (measurement: Measurement) => void): () => void {
    const onMessage = (message: unknown): void => listener(message as Measurement);
    this.channel.subscribe(onMessage);
    return () => this.channel.unsubscribe(onMessage);
  }
}

/** One RPC that has ended. */
export interface CallMeasurement {
  /** Such as `/ebbstore.v1.StateService/Open`. */
  readonly path: string;
  /** On the clock of `performance.now()`. */
  readonly startMs: number;
  readonly endMs: number;
  /** The gRPC status code. `reason` is set if the call failed with one of our error reasons. */
  readonly code: number;
  readonly reason: string | undefined;
  /** Reads the request's metadata. */
  readonly header: (name: string) => string | undefined;
}

export const probes = {
  call: new Probe<CallMeasurement>('call'),
  /** Writing and syncing one group of commits, in milliseconds. */
  fsync: new Probe<number>('fsync'),
  /** Moving one write buffer into LMDB, in milliseconds. */
  flush: new Probe<number>('flush'),
};

// Where the lower layers report single measurements. It costs nothing until telemetry listens.
import { channel } from 'node:diagnostics_channel';

export class Probe<Measurement> {
  private readonly channel;

  constructor(name: string) {
    this.channel = channel(`ebbstore.${name}`);
  }

  report(measurement: Measurement): void {
    this.channel.publish(measurement);
  }

  /** Gives the function that stops listening. */
  listen(listener: (measurement: Measurement) => void): () => void {
    const onMessage = (message: unknown): void => listener(message as Measurement);
    this.channel.subscribe(onMessage);
    return () => this.channel.unsubscribe(onMessage);
  }
}

export const probes = {
  /** Writing and syncing one group of commits, in milliseconds. */
  fsync: new Probe<number>('fsync'),
  /** Moving one write buffer into LMDB, in milliseconds. */
  flush: new Probe<number>('flush'),
};

// The topics of a job's inputs, as they are when a group starts.
import type { Consumer } from './consumer.js';
import { KafkaError } from './errors.js';
import { checkCount } from './partition-count.js';

export interface TopicInput {
  readonly input: string;
  readonly topic: string;
  readonly isBroadcast: boolean;
}

export class Topics {
  /** By topic and partition. Empty unless the run is bounded. */
  readonly ends = new Map<string, number[]>();
  /** The group deals out this topic's partitions, and those of the others go with them. */
  readonly lead: string;
  readonly keyed: readonly TopicInput[];
  count = 0;

  constructor(
    private readonly name: string,
    readonly inputs: readonly TopicInput[],
  ) {
    this.keyed = inputs.filter(({ isBroadcast }) => !isBroadcast);
    const [first] = this.keyed;
    if (!first) throw new KafkaError('TOPIC_UNSUITABLE', 'A group needs an input that is not broadcast.');
    this.lead = first.topic;
  }

  /** The first call takes the count, and later ones throw if it has changed. */
  async check(consumer: Consumer): Promise<void> {
    const leadCount = await consumer.partitionCount(this.lead);
    this.count ||= leadCount;
    checkCount(this.name, this.lead, this.count, leadCount);
    for (const { topic, isBroadcast } of this.inputs) {
      const count = topic === this.lead ? leadCount : await consumer.partitionCount(topic);
      if (count === (isBroadcast ? 1 : leadCount)) continue;
      const rule = isBroadcast
        ? 'a broadcast topic must have one, so that all stores read it in the same order'
        : `"${this.lead}" has ${leadCount}. Topics that feed the same stores must have equally many`;
      throw new KafkaError('TOPIC_UNSUITABLE', `Topic "${topic}" has ${count} partitions, and ${rule}.`);
    }
  }

  async findEnds(consumer: Consumer): Promise<void> {
    for (const { topic, isBroadcast } of this.inputs) {
      const ends: number[] = [];
      for (let partition = 0; partition < (isBroadcast ? 1 : this.count); partition++) {
        ends.push((await consumer.bounds({ topic, partition })).highOffset);
      }
      this.ends.set(topic, ends);
    }
  }
}

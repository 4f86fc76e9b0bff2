// The topics of a job's inputs, as they are when a group starts.
import type { Consumer } from './consumer.js';
import type { Directory } from './directory.js';
import { KafkaError } from './errors.js';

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
  private readonly ids = new Map<string, string>();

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
  async check(directory: Directory): Promise<void> {
    const leadCount = await this.countOf(this.lead, directory);
    this.count ||= leadCount;
    if (leadCount !== this.count)
      throw new KafkaError(
        'PARTITIONS_CHANGED',
        `Topic "${this.lead}" has grown from ${this.count} to ${leadCount} partitions. Stop the producers and all workers, ` +
          `then run: ebbstore rescale ${this.name} --from ${this.count} --to ${leadCount} --partitioner murmur2|crc32 --keep-positions`,
      );
    for (const { topic, isBroadcast } of this.inputs) {
      const count = topic === this.lead ? leadCount : await this.countOf(topic, directory);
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

  private async countOf(topic: string, directory: Directory): Promise<number> {
    const { id, partitions } = await directory.describe(topic);
    if ((this.ids.get(topic) ?? id) !== id)
      throw new KafkaError(
        'POSITION_LOST',
        `Topic "${topic}" was deleted and created anew while it was being read.`,
      );
    if (id) this.ids.set(topic, id);
    return partitions;
  }
}

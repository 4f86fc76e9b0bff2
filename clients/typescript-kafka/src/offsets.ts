// The group's offsets in Kafka. They follow the stores' positions, and nothing is ever read from them.
import type { Positions } from '@ebbstore/client';
import type { Consumer, GroupOffset } from './consumer.js';
import type { Topics } from './topics.js';
import { Turns } from './turns.js';

export class Offsets {
  private readonly unsent = new Map<number, GroupOffset[]>();
  /** Calls stay in order, and hold one pool thread at most. */
  private readonly turns = new Turns();

  constructor(
    private readonly member: () => Consumer,
    private readonly topics: Topics,
  ) {}

  /** `mark` tells the other members of a bounded run that the partition is done. */
  note(partition: number, positions: Positions, mark?: string): void {
    const offsets = this.topics.keyed.flatMap(({ input, topic }) => {
      const position = positions.get(input);
      return position === undefined
        ? []
        : { topic, partition, offset: Number(position), ...(mark && { metadata: mark }) };
    });
    if (offsets.length > 0) this.unsent.set(partition, offsets);
  }

  forget(partition: number): void {
    this.unsent.delete(partition);
  }

  /** What fails is sent again by the next call. So is a mark, which an earlier owner's late commit can overwrite. */
  send(): Promise<void> {
    return this.turns.take(async () => {
      const sent = [...this.unsent];
      if (sent.length === 0) return;
      await this.member().commit(sent.flatMap(([, offsets]) => offsets));
      for (const [partition, offsets] of sent)
        if (this.unsent.get(partition) === offsets && !offsets.some((each) => 'metadata' in each))
          this.forget(partition);
    });
  }

  /** Rejects unless the broker still counts this member in, since it takes offsets from no other. */
  proveMembership(partition: number): Promise<void> {
    return this.turns.take(async () => {
      const topic = this.topics.lead;
      const [stored] = await this.member().committed([{ topic, partition }]);
      await this.member().commit([{ topic, partition, offset: Math.max(0, stored?.offset ?? 0) }]);
    });
  }

  /** Whether every partition, whoever had it, was read to its end and given that mark. */
  areAllMarked(mark: string): Promise<boolean> {
    return this.turns.take(async () => {
      const { keyed, count, ends } = this.topics;
      const all = keyed.flatMap(({ topic }) =>
        Array.from({ length: count }, (_, partition) => ({ topic, partition })),
      );
      return (await this.member().committed(all)).every(
        ({ topic, partition, offset, metadata }) =>
          metadata === mark && offset >= (ends.get(topic)?.[partition] ?? 0),
      );
    });
  }
}

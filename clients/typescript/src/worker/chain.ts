// One key's calls, which run in order on the entries that came with them.
import { Reader } from '../wire/reader.js';
import { Writer } from '../wire/writer.js';

/** The fields of the contract's Call. */
export class Call {
  id = 0;
  isChained = false;
  record: number | undefined = undefined;
  event: Reader | undefined = undefined;
  waited: Reader | undefined = undefined;
  timeMs: number | undefined = undefined;
  watermarkMs: number | undefined = undefined;
  rejection: Reader | undefined = undefined;
  keeps = false;
  isLate = false;
  next: Call | undefined = undefined;
}

export interface Carried {
  readonly state: string;
  isEchoed: boolean;
  /** The server's Result, or the value that a handler has put, or null after a clear. Undefined once it is forgotten. */
  content: Reader | Buffer | string | null | undefined;
}

export class Chain {
  readonly carried: Carried[] = [];
  /** The earliest event-time timer that its calls have set. */
  timerMs = Infinity;
  /** A call has chosen a TTL or an event time, which the server did not know of when it made the chain. */
  hasOwnTimes = false;
  call = new Call();

  /** Whether the next call can run, with no event due before it. */
  get canGoOn(): boolean {
    const { next } = this.call;
    return next !== undefined && !this.hasOwnTimes && this.timerMs > (next.watermarkMs ?? -Infinity);
  }

  find(state: string): Carried | undefined {
    for (const each of this.carried) if (each.state === state) return each;
    return undefined;
  }
}

/** Reads a response's calls into chains. `results` are the response's carried entries, and `states` the claim's. */
export function readChains(
  calls: readonly Reader[],
  results: readonly Reader[],
  states: readonly string[],
): Chain[] {
  const chains: Chain[] = [];
  let last = new Call();
  let used = 0;
  for (const reader of calls) {
    const chain = new Chain();
    const { call } = chain;
    const carry = (index: number): unknown =>
      chain.carried.push({ state: states[index] as string, isEchoed: false, content: results[used++] });
    for (let field = reader.next(); field !== 0; field = reader.next()) {
      if (field === 1) call.id = reader.integer();
      else if (field === 2) call.isChained = reader.integer() !== 0;
      else if (field === 3) call.record = reader.integer();
      else if (field === 4) call.event = reader.message();
      else if (field === 5) call.timeMs = reader.integer();
      else if (field === 6) call.watermarkMs = reader.integer();
      else if (field === 7) call.rejection = reader.message();
      else if (field === 8) carry(reader.integer());
      else if (field === 9) (chain.find(states[reader.integer()] as string) as Carried).isEchoed = true;
      else if (field === 10) call.waited = reader.message();
      else if (field === 11) call.keeps = reader.integer() !== 0;
      else if (field === 12) call.isLate = reader.integer() !== 0;
    }
    if (call.isChained) last.next = call;
    else chains.push(chain);
    last = call;
  }
  return chains;
}

const writer = new Writer();

/** Gives the Result of a get of this content. */
export function resultOf(content: NonNullable<Carried['content']> | null): Reader {
  if (content instanceof Reader) return content.clone();
  writer.reset();
  if (content !== null) {
    const entry = writer.open(1);
    writer.bytes(1, content);
    writer.close(entry);
  }
  return new Reader(writer.written());
}

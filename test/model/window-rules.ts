// What an operation on a state with windows does, as docs/guides/windows.md says it.
import { pageOf } from './pages.js';
import { type Answer, type Descriptor, DONE, LATE, type Op, Refusal } from './vocabulary.js';
import { isAt, type Place, type Write, windowAt, write, writesAt } from './windows.js';
import { aggregateOf, elementOf, ruleOf, type World } from './world.js';

/** Numbers the writes, so that a page can end between elements of one time. */
let writeCount = 0;

export class WindowOperation {
  private readonly state: Descriptor;
  private readonly place: Place;
  private readonly clockMs: number;
  private readonly timeMs: number;

  constructor(
    private readonly world: World,
    private readonly op: Op,
    private readonly seen?: Answer,
  ) {
    this.state = world.states[op.state];
    this.place = { state: op.state, key: op.key, namespace: op.namespace, rule: ruleOf(this.state) };
    this.clockMs = world.windowClockOf(this.place);
    this.timeMs = world.timeOf(op);
  }

  get(): Answer {
    if (this.timeMs === -Infinity) return DONE;
    const window = windowAt(this.world.windows, this.place, this.timeMs, this.clockMs);
    return window ? { type: 'entry', entry: aggregateOf(this.state, window, window.writes) } : DONE;
  }

  add(): Answer {
    const answer = this.write([this.op.term]);
    return answer === DONE && this.place.rule.type === 'rolling' ? this.get() : answer;
  }

  append(): Answer {
    return this.write(this.op.values);
  }

  range(): Answer {
    const elements = writesAt(this.world.windows, this.place).map((each) => ({
      ...each,
      ...elementOf(each),
    }));
    return pageOf(
      this.op,
      this.seen,
      elements,
      (a, b) => a.timeMs - b.timeMs || a.number - b.number,
      elementOf,
    );
  }

  clear(): Answer {
    this.world.windows = this.world.windows.filter((window) => !isAt(this.place)(window));
    return DONE;
  }

  private write(contents: Write['content'][]): Answer {
    const { world, place, timeMs } = this;
    if (place.rule.isEventTime && this.op.eventTimeMs === undefined) throw new Refusal('EVENT_TIME_REQUIRED');
    const writes = contents.map((content) => ({ timeMs, content, number: writeCount++ }));
    const change = write(world.windows, place, writes, this.clockMs);
    if (!change) return LATE;
    world.changeWindows(change);
    return DONE;
  }
}

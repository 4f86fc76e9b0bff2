// Windows as docs/guides/windows.md has them, for the model of a store and that of a worker. There are no panes: each
// window keeps every write that it has taken. Lists of windows are never changed in place.

export interface Rule {
  readonly type: 'tumbling' | 'hopping' | 'session' | 'rolling';
  readonly sizeMs: number;
  readonly slideMs?: number;
  readonly offsetMs?: number;
  readonly latenessMs?: number;
  readonly isEventTime: boolean;
}

/** Whose windows they are. */
export interface Place {
  readonly state: string;
  readonly key: string;
  readonly namespace: string;
  readonly rule: Rule;
}

export interface Bounds {
  readonly startMs: number;
  readonly endMs: number;
}

export interface Write {
  readonly timeMs: number;
  readonly content: string | bigint | number;
  /** Its place in the order of arrival. */
  readonly number?: number;
}

export interface Window extends Place, Bounds {
  /** In time order, and then in the order of arrival. */
  readonly writes: readonly Write[];
  readonly isClosed: boolean;
}

export interface Firing extends Window {
  readonly isLate: boolean;
}

export interface Change {
  readonly windows: Window[];
  readonly fired: Firing[];
}

export function closesAt({ rule, endMs }: { rule: Rule; endMs: number }): number {
  return rule.isEventTime && rule.type !== 'rolling' ? endMs - 1 : endMs;
}

function isGone(window: { rule: Rule; endMs: number }, clockMs: number): boolean {
  return closesAt(window) + (window.rule.latenessMs ?? 0) <= clockMs;
}

export function isAt(place: Omit<Place, 'rule'>): (other: Omit<Place, 'rule'>) => boolean {
  return ({ state, key, namespace }) =>
    state === place.state && key === place.key && namespace === place.namespace;
}

/**
 * The bounds that hold the time and are not gone, the earliest first. Not for sessions.
 * A rolling aggregate is a hopping window that never fires.
 */
export function boundsAround(rule: Rule, timeMs: number, clockMs: number): Bounds[] {
  const { sizeMs, offsetMs = 0 } = rule;
  const starts = Array.from({ length: sizeMs }, (_, index) => timeMs - sizeMs + 1 + index);
  return starts
    .filter((startMs) => (startMs - offsetMs) % (rule.slideMs || sizeMs) === 0)
    .map((startMs) => ({ startMs, endMs: startMs + sizeMs }))
    .filter(({ endMs }) => !isGone({ rule, endMs }, clockMs));
}

/** Closes the windows that are due, in the order of their ends, and forgets those that are gone. */
export function pass(windows: Window[], clockOf: (place: Place) => number): Change {
  const due = windows.filter((window) => !window.isClosed && closesAt(window) <= clockOf(window));
  return {
    windows: windows
      .map((window) => (due.includes(window) ? { ...window, isClosed: true } : window))
      .filter((window) => !isGone(window, clockOf(window))),
    fired: due
      .filter(({ rule }) => rule.type !== 'rolling')
      .sort((a, b) => a.endMs - b.endMs)
      .map((window) => ({ ...window, isLate: false })),
  };
}

/** Takes writes of one time. Undefined if no window does. */
export function write(windows: Window[], place: Place, writes: Write[], clockMs: number): Change | undefined {
  const { rule } = place;
  const [{ timeMs }] = writes;
  const ours = windows.filter(isAt(place));
  const targets =
    rule.type === 'session'
      ? [sessionOf(ours, { startMs: timeMs, endMs: timeMs + rule.sizeMs })]
      : boundsAround(rule, timeMs, clockMs).map((bounds) => ({
          ...bounds,
          parts: ours.filter(({ startMs }) => startMs === bounds.startMs),
        }));
  const taking = targets.filter(({ endMs }) => !isGone({ rule, endMs }, clockMs));
  if (taking.length === 0) return undefined;
  const written = taking.map(({ parts, ...bounds }) => ({
    ...place,
    ...bounds,
    writes: inTimeOrder([...parts.flatMap((part) => part.writes), ...writes]),
    isClosed: closesAt({ rule, ...bounds }) <= clockMs,
  }));
  const replaced = taking.flatMap(({ parts }) => parts);
  return {
    windows: [...windows.filter((window) => !replaced.includes(window)), ...written],
    fired: written.filter(({ isClosed }) => isClosed).map((window) => ({ ...window, isLate: true })),
  };
}

/** The window that a get reads, unless it has no write. */
export function windowAt(
  windows: Window[],
  place: Place,
  timeMs: number,
  clockMs: number,
): Window | undefined {
  const { rule } = place;
  const ours = windows.filter(isAt(place));
  if (rule.type === 'session') return ours.find(({ startMs, endMs }) => startMs <= timeMs && timeMs < endMs);
  const [first] = boundsAround(rule, rule.type === 'rolling' ? Math.max(timeMs, clockMs) : timeMs, clockMs);
  return ours.find(({ startMs }) => startMs === first?.startMs);
}

/** Each write that is in one of the place's windows, once. */
export function writesAt(windows: Window[], place: Omit<Place, 'rule'>): Write[] {
  return inTimeOrder([...new Set(windows.filter(isAt(place)).flatMap(({ writes }) => writes))]);
}

function sessionOf(sessions: Window[], own: Bounds): Bounds & { parts: Window[] } {
  const parts = sessions.filter(({ startMs, endMs }) => startMs < own.endMs && own.startMs < endMs);
  return {
    startMs: Math.min(own.startMs, ...parts.map(({ startMs }) => startMs)),
    endMs: Math.max(own.endMs, ...parts.map(({ endMs }) => endMs)),
    parts,
  };
}

function inTimeOrder(writes: Write[]): Write[] {
  return writes.sort((a, b) => a.timeMs - b.timeMs);
}

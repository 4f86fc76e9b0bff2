// Jobs as data, so that one test can run on every client. README.md says how a script worker gets them.

export interface Run {
  address: string;
  store: string;
  states: StateSpec[];
  inputs: InputSpec[];
  /** The script for each timer's namespace; a namespace without one does nothing. Absent: no timer handler. */
  onTimer?: Record<string, Script>;
  /** Absent: no expiry handler. */
  onExpiry?: Script;
  /** Absent: no window handler. */
  onWindow?: Script;
  watermarkStepMs?: number;
  concurrency?: number;
  commitEveryMs?: number;
  commitRecords?: number;
  handlerTimeoutMs?: number;
  update?: boolean;
  renamed?: Record<string, string>;
  retired?: string[];
  /** The main sink blocks its thread for this long in each write. */
  sinkBlocksMs?: number;
  /** Absent: run until the sources end. Otherwise drain: to the present, past all events, or to that time. */
  drain?: 'present' | 'all' | number;
}

export interface StateSpec {
  name: string;
  /** Values and lists hold text. A sum holds an integer. `rules` is a broadcast state from text to text. */
  kind: 'value' | 'list' | 'sum' | 'rules';
  /** Default: processing, also with a window. */
  time?: 'event' | 'processing';
  ttlMs?: number;
  /** Default: write. */
  renew?: 'write' | 'read-and-write' | 'never';
  notify?: boolean;
  /** For a sum or a list. Only a sum can be rolling. */
  window?: WindowSpec;
}

export interface WindowSpec {
  type: 'tumbling' | 'hopping' | 'session' | 'rolling';
  /** For a session: the gap. */
  sizeMs: number;
  /** For hopping and rolling. */
  slideMs?: number;
  offsetMs?: number;
  latenessMs?: number;
}

export interface InputSpec {
  name: string;
  timed?: boolean;
  broadcast?: boolean;
  disorderMs?: number;
  idleAfterMs?: number;
  /** Its records are handled in time order. They wait as the JSON of their spec. */
  ordered?: boolean;
  /** What its handler for late records does, in place of the record's own script. Absent: no such handler. */
  onLate?: Script;
  /** Records in each of the source's batches. Default: all. */
  batch?: number;
  /** The source waits this long before each batch. */
  pauseMs?: number;
  /** What the source does after its records: keep saying "nothing for now", or wait until it is closed. Absent: end. */
  live?: 'polling' | 'silent';
  /** Each record's offset is its index. The source starts at its position. */
  records: RecordSpec[];
}

export interface RecordSpec {
  /** A number is given to the client as an integer key. */
  key?: string | number;
  time?: number;
  /** Decoding fails with the message "Unreadable on purpose." */
  unreadable?: boolean;
  /** Decoding skips the record. */
  skip?: boolean;
  do?: Script;
}

/**
 * A handler's steps. Its base time is the record's time (0 if it has none), the timer's time, the expiry's deadline
 * or the window's end less 1. Numbers are emitted as decimal text, and what is absent as "-".
 * Writes are not waited for, unless a step says so.
 */
export type Script = Step[];

export type Step =
  /** Emits [text]. */
  | ['emit', text: string]
  /** Emits [text] to the side output "side". */
  | ['side', text: string]
  /** Emits a list that holds the text, and then overwrites that element with "changed". */
  | ['emitAndChange', text: string]
  /**
   * Emits [WHAT, the context's time, the context's watermark]. WHAT is "record", "late" (in the handler for late
   * records), "timer NAMESPACE TIME", "expiry STATE VALUE DEADLINE", or "window STATE START END VALUE". The last has
   * a list's values joined with ",", and " late" at its end if a late write has fired it.
   */
  | ['note']
  /** Emits [state, its value]. A list's values are joined with ",". For `rules`, the value under the map key "rule". */
  | ['show', state: string]
  /** Reads a value's whole entry, and emits [state, value, timestamp], or [state, "-"]. */
  | ['showEntry', state: string]
  /** For `rules`, under the map key "rule". */
  | ['put', state: string, text: string, ownTtlMs?: number]
  /** Puts a text of this many "x". */
  | ['putLarge', state: string, length: number]
  /** Puts a text that the codec refuses, such as half a surrogate pair or invalid UTF-8. */
  | ['putUnstorable', state: string]
  /** Gets a value, which is 0 if absent, and puts the next integer. */
  | ['bump', state: string]
  /** With `afterMs`, this and `add` name their own event time: the base time plus that. */
  | ['append', state: string, text: string, afterMs?: number]
  | ['add', state: string, term: number, afterMs?: number]
  /** Adds, waits, and emits [state, the new sum], which is absent if the add is late. Not for windows that close. */
  | ['addAndShow', state: string, term: number]
  | ['clear', state: string]
  /** Erases the key, and waits. */
  | ['erase']
  /** Sets an event-time timer at the base time plus `afterMs`, unless that is later than `untilMs`. */
  | ['timer', afterMs: number, namespace?: string, untilMs?: number]
  /** Deletes the event-time timer at the base time plus `afterMs`. */
  | ['deleteTimer', afterMs: number, namespace?: string]
  /** Sets a processing-time timer at the base time plus `afterMs`. */
  | ['processingTimer', afterMs: number, namespace?: string]
  /** Waits, and lets other handlers run. */
  | ['sleep', ms: number]
  /** Blocks its thread, which in a language with an event loop is the loop's. */
  | ['block', ms: number]
  /** Never returns. */
  | ['hang']
  /** Fails with the message "Thrown on purpose." */
  | ['throw'];

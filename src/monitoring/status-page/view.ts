// What the page is sent: text that is ready to show, and the numbers of its charts.

export type Fact = readonly [name: string, text: string];

/** The first rows of a list that may be long. */
export interface Some<Row> {
  readonly rows: readonly Row[];
  readonly omitted: number;
}

/** Names a state, or a whole store if `state` is unset. */
export interface StateRef {
  readonly store: string;
  readonly state?: string;
}

export interface FindingView {
  readonly title: string;
  readonly remedy: string;
  readonly cases: Some<StateRef & { readonly detail: string }>;
}

export interface StateRow extends StateRef {
  readonly state: string;
  readonly kind: string;
  readonly ttl: string;
  readonly entries: string;
  readonly size: string;
  readonly trend: readonly number[];
  readonly growth: string;
  readonly cleanup: string;
  readonly why: string;
  readonly needsAttention: boolean;
}

export interface StoreRow extends StateRef {
  readonly writer: string;
  readonly entries: string;
  readonly size: string;
  readonly timers: string;
  readonly eventsDue: string;
  readonly watermark: string;
  readonly checkpoint: string;
}

/** One input of a store's job. */
export interface JobRow extends StateRef {
  readonly input: string;
  readonly handled: string;
  readonly rejected: string;
  readonly lag: string;
  readonly handlerTime: string;
}

export interface ChartView {
  readonly title: string;
  readonly seconds: number[];
  readonly entries: number[];
  readonly cleanedUpPerSecond: (number | null)[];
}

export interface StateDetail {
  readonly facts: readonly Fact[];
  readonly shardEntries: readonly number[];
  /** Unset if the caller may not see keys. */
  readonly keys?: { readonly hottest: readonly Fact[]; readonly largest: readonly Fact[] };
}

export interface StatusView {
  readonly summary: readonly Fact[];
  readonly findings: readonly FindingView[];
  readonly chart: ChartView;
  readonly detail?: StateDetail;
  readonly states: Some<StateRow>;
  readonly stores: Some<StoreRow>;
  readonly jobs: Some<JobRow>;
}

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

export interface FindingCase extends StateRef {
  readonly detail: string;
}

export interface FindingView {
  readonly title: string;
  readonly remedy: string;
  readonly cases: Some<FindingCase>;
}

export type TableName = 'states' | 'stores' | 'jobs';

export interface RowHead {
  /** Unique in its table. */
  readonly id: string;
  /** `JOB-*` in a row that sums up a job's partitions. */
  readonly store: string;
  /** How unevenly those partitions are filled. Unset in all other rows. */
  readonly skew: string | undefined;
  /** Whether the row is listed under the row of its job. */
  readonly isPartition: boolean;
}

/** One page of a table. */
export interface TableView<Cells> {
  readonly rows: readonly (RowHead & Cells)[];
  /** The column that was asked for, with a leading `-` for descending order. */
  readonly sort: string;
  readonly page: number;
  readonly pages: number;
}

export interface StateCells {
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

export interface StoreCells {
  readonly writer: string;
  readonly entries: string;
  readonly size: string;
  readonly timers: string;
  readonly eventsDue: string;
  readonly watermark: string;
  readonly checkpoint: string;
  readonly isCheckpointFailing: boolean;
}

/** One input of a store's job. */
export interface JobCells {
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

export interface StateDetail extends Required<StateRef> {
  readonly facts: readonly Fact[];
  readonly shardEntries: readonly number[];
  /** Unset if the caller may not see keys. `largest` is unset if the state has no collections. */
  readonly keys?: { readonly hottest: readonly Fact[]; readonly largest?: readonly Fact[] };
}

export interface StatusView {
  readonly grpcAddress: string;
  /** Whether the server has no store at all. */
  readonly isEmpty: boolean;
  readonly summary: readonly Fact[];
  readonly findings: readonly FindingView[];
  readonly chart: ChartView;
  readonly detail?: StateDetail;
  readonly states: TableView<StateCells>;
  readonly stores: TableView<StoreCells>;
  readonly jobs: TableView<JobCells>;
}

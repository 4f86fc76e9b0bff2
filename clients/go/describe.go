package ebbstore

import (
	"cmp"
	"context"
	"iter"
	"strings"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// ServerInfo has a server's version, and the limits that a client can check before it sends a record.
type ServerInfo struct {
	Version                                                          string
	MaxKeyBytes, MaxValueBytes, MaxRequestBytes, MaxTransactionBytes int64
	MaxTransactionTime                                               time.Duration
	// MaxFuture is how far ahead of the server's clock an event time may be.
	MaxFuture time.Duration
}

// DescribeServer gives the server's version and limits.
func (a Admin) DescribeServer(ctx context.Context) (ServerInfo, error) {
	var response pb.DescribeServerResponse
	err := a.conn.invoke(ctx, "AdminService/DescribeServer", reads, &pb.DescribeServerRequest{}, &response)
	l := response.Limits
	return ServerInfo{
		response.Version, l.GetKeyBytes(), l.GetValueBytes(), l.GetRequestBytes(), l.GetTransactionBytes(),
		durationOf(l.GetTransactionMs()), durationOf(l.GetFutureMs()),
	}, err
}

// StoreInfo describes a store. A time that is not set is zero.
type StoreInfo struct {
	WatermarkInputs                   []string
	ManualClock                       bool
	States                            []StateInfo
	Positions                         Positions
	Epoch                             int64
	Owned                             bool
	Watermark, EventClock, LastWrite  time.Time
	Timers, QueuedExpiries, DiskBytes int64
	// BlockingTimer is the timer that holds the event clock back, if one does.
	BlockingTimer *Timer
	// Checkpoints is nil if the server has no repository.
	Checkpoints *CheckpointStatus
}

// CheckpointStatus says how current a store's checkpoints are.
type CheckpointStatus struct {
	// Age is nil if no checkpoint of this copy was taken.
	Age *time.Duration
	// Behind says that the store has changed since then.
	Behind bool
	// Err is why the last attempt failed, if it did.
	Err error
}

// StateInfo describes a state.
type StateInfo struct {
	Name, Codec, MapKeyCodec string
	// Kind is value, list, map, sum, min, max, stats or decay.
	Kind string
	// Scope is keyed, operator_split, operator_union or broadcast.
	Scope   string
	Options StateOptions
	// Windows is nil unless the state has windows that close, and Rolling unless it is a rolling aggregate.
	Windows Windowing
	Rolling *Rolling
	// Counters is sum, min or max for a map of counters, and otherwise empty.
	Counters string
	// Double goes with sum, min, max and counters, MaxLength with list, and HalfLife with decay.
	Double    bool
	MaxLength uint32
	HalfLife  time.Duration
	// Entries includes those that are expired but not yet removed.
	Entries, SizeBytes, EntriesCleanedUp int64
	// CleanupLag is how long the oldest expired entry has waited for removal, on the state's clock.
	CleanupLag time.Duration
}

// DescribeStore gives a store's declarations, clocks and counters.
func (a Admin) DescribeStore(ctx context.Context, store string) (StoreInfo, error) {
	var r pb.DescribeStoreResponse
	if err := a.conn.invoke(ctx, "AdminService/DescribeStore", reads, &pb.DescribeStoreRequest{Store: store}, &r); err != nil {
		return StoreInfo{}, err
	}
	info := StoreInfo{
		WatermarkInputs: r.Options.GetWatermarkInputs(), ManualClock: r.Options.GetManualClock(),
		States: convertAll(r.States, stateInfoOf), Positions: positionsOf(r.Positions), Epoch: r.Epoch, Owned: r.Owned,
		Watermark: timeOf(r.WatermarkMs), EventClock: timeOf(r.EventClockMs), LastWrite: timeOf(r.LastWriteMs),
		Timers: r.Timers, QueuedExpiries: r.QueuedExpiries, DiskBytes: r.DiskBytes,
	}
	if r.BlockingTimer != nil {
		info.BlockingTimer = eventOf(r.BlockingTimer).Timer
	}
	if status := r.Checkpoints; status != nil {
		info.Checkpoints = &CheckpointStatus{Behind: status.Behind}
		if status.AgeMs != nil {
			info.Checkpoints.Age = new(durationOf(*status.AgeMs))
		}
		if status.Failure != nil {
			info.Checkpoints.Err = failureError(status.Failure)
		}
	}
	return info, nil
}

func stateInfoOf(info *pb.StateInfo) StateInfo {
	d, counters := info.State, info.State.GetMap().GetReducing()
	described := StateInfo{
		Name: d.GetName(), Codec: d.GetCodec(), MapKeyCodec: d.GetMapKeyCodec(), Kind: kindName(d), Options: stateOptionsOf(d),
		Scope:     enumName(max(d.GetScope(), pb.Scope_SCOPE_KEYED).String()),
		Double:    cmp.Or(d.GetReducing(), counters).GetNumberType() == pb.NumberType_NUMBER_TYPE_DOUBLE,
		MaxLength: d.GetList().GetMaxLength(), HalfLife: durationOf(d.GetAggregating().GetDecay().GetHalfLifeMs()),
		Entries: info.Entries, SizeBytes: info.SizeBytes, EntriesCleanedUp: info.EntriesCleanedUp,
		CleanupLag: durationOf(info.CleanupLagMs),
	}
	described.Windows, described.Rolling = windowsOf(d)
	if counters != nil {
		described.Counters = enumName(counters.Reducer.String())
	}
	return described
}

func kindName(d *pb.StateDescriptor) string {
	switch {
	case d.GetList() != nil:
		return "list"
	case d.GetMap() != nil:
		return "map"
	case d.GetReducing() != nil:
		return enumName(d.GetReducing().Reducer.String())
	case d.GetAggregating().GetStats() != nil:
		return "stats"
	case d.GetAggregating().GetDecay() != nil:
		return "decay"
	}
	return "value"
}

// enumName turns REDUCER_SUM into sum.
func enumName(constant string) string {
	_, name, _ := strings.Cut(constant, "_")
	return strings.ToLower(name)
}

// Skew shows where a state's traffic and size are concentrated.
type Skew struct {
	// Operations counts recent ones in full, and older ones half for each minute.
	Operations int64
	// HotKeys has the hottest first, and LargestCollections the largest.
	HotKeys            []HotKey
	LargestCollections []LargeCollection
	// ShardEntries counts the entries in each of the 64 shards.
	ShardEntries []int64
}

// A HotKey has an estimate of its operations, which is rather too low.
type HotKey struct {
	Key        string
	Operations int64
}

// A LargeCollection is a list or a map that was used since its store was opened.
type LargeCollection struct {
	Key, Namespace     string
	Entries, SizeBytes int64
}

// DescribeSkew gives a state's hottest keys and largest collections.
func (a Admin) DescribeSkew(ctx context.Context, store, state string) (Skew, error) {
	var r pb.DescribeSkewResponse
	err := a.conn.invoke(ctx, "AdminService/DescribeSkew", reads, &pb.DescribeSkewRequest{Store: store, State: state}, &r)
	hotKeys := convertAll(r.HotKeys, func(k *pb.HotKey) HotKey { return HotKey{string(k.Key), k.Operations} })
	largest := convertAll(r.LargestCollections, func(c *pb.LargeCollection) LargeCollection {
		return LargeCollection{string(c.Key), string(c.Namespace), c.Entries, c.SizeBytes}
	})
	return Skew{r.Operations, hotKeys, largest, r.ShardEntries}, err
}

// A KeyItem is one thing that a store holds under a key: exactly one of the two is set.
type KeyItem struct {
	Entry *StateEntry
	// Event is a timer, due or not, or a queued expiry or window. It has no token.
	Event *Event
}

// A StateEntry is an entry of any state. Its value is a []byte, an int64, a float64 or [Stats].
type StateEntry struct {
	State, Namespace string
	// MapKey is nil outside maps.
	MapKey []byte
	Entry[any]
}

// DescribeKey peeks at all that a store holds under one key.
func (a Admin) DescribeKey(ctx context.Context, store, key string) iter.Seq2[KeyItem, error] {
	return paged(func(token []byte, _ int) ([]KeyItem, []byte, error) {
		var page pb.DescribeKeyResponse
		request := &pb.DescribeKeyRequest{Store: store, Key: []byte(key), PageToken: token}
		err := a.conn.invoke(ctx, "AdminService/DescribeKey", reads, request, &page)
		entries := convertAll(page.Entries, func(e *pb.StateEntry) KeyItem {
			return KeyItem{Entry: &StateEntry{e.State, string(e.Namespace), e.Entry.GetMapKey(), entryOf(storedOf(e.Entry), anyContent(e.Entry))}}
		})
		events := convertAll(page.Events, func(e *pb.Event) KeyItem { return KeyItem{Event: new(eventOf(e))} })
		return append(entries, events...), page.NextPageToken, err
	})
}

func anyContent(entry *pb.Entry) any {
	switch content := entry.GetContent().(type) {
	case *pb.Entry_Int64Value:
		return content.Int64Value
	case *pb.Entry_DoubleValue:
		return content.DoubleValue
	case *pb.Entry_Stats:
		return statsOf(content.Stats)
	}
	return entry.GetValue()
}

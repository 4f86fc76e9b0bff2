package ebbstore

import (
	"fmt"
	"slices"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A Declaration is a state, or a setting of the store, for [Client.Open] and [Client.Own].
type Declaration interface {
	declare(request *pb.OwnRequest) *Error
}

type setting func(request *pb.OwnRequest)

func (s setting) declare(request *pb.OwnRequest) *Error {
	s(request)
	return nil
}

// Update applies declarations that differ from the stored ones. It changes the codec of a state only while that
// is empty; see [Admin.RelabelState].
func Update() Declaration {
	return setting(func(request *pb.OwnRequest) { request.Claim.Update = true })
}

// WatermarkInputs names the inputs whose lowest watermark is the store's. By default there is one, named "".
func WatermarkInputs(names ...string) Declaration {
	names = slices.Clone(names)
	return setting(func(request *pb.OwnRequest) { storeOptions(request).WatermarkInputs = names })
}

// ManualClock is for tests: processing time starts at the Unix epoch, and moves only by SetClock.
func ManualClock() Declaration {
	return setting(func(request *pb.OwnRequest) { storeOptions(request).ManualClock = true })
}

// OwnerID names an owner, in up to 64 bytes that no other uses. The default is random. [Client.Open] ignores it.
func OwnerID(id string) Declaration {
	return setting(func(request *pb.OwnRequest) { request.OwnerId = []byte(id) })
}

// Resume claims a store only if its last claim had this [Owner.ID], and else fails with [ErrFenced]. An owner
// that lost its connection cannot know whether it was replaced meanwhile; this makes claiming again safe.
// [Client.Open] ignores it.
func Resume(ownerID string) Declaration {
	return setting(func(request *pb.OwnRequest) { request.OwnerId, request.Resume = []byte(ownerID), true })
}

func storeOptions(request *pb.OwnRequest) *pb.StoreOptions {
	if request.Claim.Options == nil {
		request.Claim.Options = &pb.StoreOptions{}
	}
	return request.Claim.Options
}

func declare(store string, declarations []Declaration) (*pb.OwnRequest, error) {
	request := &pb.OwnRequest{Claim: &pb.OpenRequest{Store: store}}
	for _, declaration := range declarations {
		if err := declaration.declare(request); err != nil {
			return nil, err
		}
	}
	return request, nil
}

// encodingsOf gives what the declared states send with their operations.
func encodingsOf(declarations []Declaration) map[*stateAddress]bool {
	encodings := map[*stateAddress]bool{}
	for _, declaration := range declarations {
		if state, ok := declaration.(interface{ encoding() *stateAddress }); ok {
			encodings[state.encoding()] = true
		}
	}
	return encodings
}

// StateOptions say how long a state's entries live. With the zero value they live until they are removed.
type StateOptions struct {
	// TTL is 0 or at least 1 ms, and is rounded up to whole milliseconds. Renew, ReturnExpired and Cleanup need one.
	TTL   time.Duration
	Renew Renewal
	// ReturnExpired lets a read find an expired entry that is not yet cleaned up.
	ReturnExpired bool
	Cleanup       Cleanup
	// Time is the clock that stamps and expires entries.
	Time TimeDomain
	// NotifyOnExpiry queues an [Event], with the last value, for each entry that expires.
	NotifyOnExpiry bool
	// ExpiresWhole gives all entries of a list or a map one deadline, which a renewal of any of them moves.
	ExpiresWhole bool
}

// A Renewal says what restarts an entry's TTL.
type Renewal int32

// The renewals. With RenewNever the deadline is fixed when the entry is created.
const (
	RenewOnWrite Renewal = iota
	RenewOnReadAndWrite
	RenewNever
)

// A TimeDomain is one of a store's two clocks.
type TimeDomain int32

// ProcessingTime is the server's clock. EventTime is the time of the records, which the watermark moves.
const (
	ProcessingTime TimeDomain = iota
	EventTime
)

// Cleanup says how expired entries are removed, besides when an operation meets one.
type Cleanup struct {
	DisableBackground      bool
	KeepExpiredInSnapshots bool
	// IncrementalEntries also removes up to this many expired entries on each access.
	IncrementalEntries uint32
}

// The contract's enums have the same order as ours, after a first value that means the default.
func toContract[Theirs, Ours ~int32](value Ours) Theirs   { return Theirs(value + 1) }
func fromContract[Ours, Theirs ~int32](value Theirs) Ours { return Ours(max(value-1, 0)) }

// describe fills in a descriptor. The server judges the rest.
func (o StateOptions) describe(descriptor *pb.StateDescriptor) *Error {
	descriptor.TimeDomain = toContract[pb.TimeDomain](o.Time)
	descriptor.NotifyOnExpiry, descriptor.ExpiresWhole = o.NotifyOnExpiry, o.ExpiresWhole
	if o.TTL == 0 {
		if o.Renew != RenewOnWrite || o.ReturnExpired || o.Cleanup != (Cleanup{}) {
			return invalid(ErrInvalidDescriptor, "state %q has Renew, ReturnExpired or Cleanup, which need a TTL", descriptor.Name)
		}
		return nil
	}
	ttlMs, err := durationMs(fmt.Sprintf("the TTL of state %q", descriptor.Name), o.TTL, ErrInvalidDescriptor)
	if err != nil {
		return err
	}
	descriptor.Ttl = &pb.TtlConfig{
		TtlMs:      ttlMs,
		UpdateType: toContract[pb.UpdateType](o.Renew),
		Cleanup: &pb.Cleanup{
			DisableBackground:      o.Cleanup.DisableBackground,
			KeepExpiredInSnapshots: o.Cleanup.KeepExpiredInSnapshots,
			IncrementalEntries:     o.Cleanup.IncrementalEntries,
		},
	}
	if o.ReturnExpired {
		descriptor.Ttl.Visibility = pb.Visibility_VISIBILITY_RETURN_EXPIRED_IF_NOT_CLEANED_UP
	}
	return nil
}

func stateOptionsOf(descriptor *pb.StateDescriptor) StateOptions {
	ttl := descriptor.GetTtl()
	return StateOptions{
		TTL:           durationOf(ttl.GetTtlMs()),
		Renew:         fromContract[Renewal](ttl.GetUpdateType()),
		ReturnExpired: ttl.GetVisibility() == pb.Visibility_VISIBILITY_RETURN_EXPIRED_IF_NOT_CLEANED_UP,
		Cleanup: Cleanup{
			DisableBackground:      ttl.GetCleanup().GetDisableBackground(),
			KeepExpiredInSnapshots: ttl.GetCleanup().GetKeepExpiredInSnapshots(),
			IncrementalEntries:     ttl.GetCleanup().GetIncrementalEntries(),
		},
		Time:           fromContract[TimeDomain](descriptor.GetTimeDomain()),
		NotifyOnExpiry: descriptor.GetNotifyOnExpiry(),
		ExpiresWhole:   descriptor.GetExpiresWhole(),
	}
}

package ebbstore

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A Timer is its four fields: setting it twice makes one.
type Timer struct {
	Key, Namespace string
	Domain         TimeDomain
	Time           time.Time
}

// An Expiry reports an entry that expired. Its state's Expired method decodes the last content.
type Expiry struct {
	Key, Namespace string
	State          string
	ExpiresAt      time.Time

	entry *pb.Entry
}

// An Event is a timer that is due, an expiry or a closed window: exactly one of the three is set. It stays due until
// acknowledged.
type Event struct {
	Timer  *Timer
	Expiry *Expiry
	Window *ClosedWindow
	// Token is all that an acknowledgement needs.
	Token []byte
}

// Events are what one poll gave.
type Events struct {
	Due []Event
	// More says to poll again after acknowledging these.
	More bool
}

// Clocks are a store's event time. A time that is not yet set is zero.
type Clocks struct {
	Watermark time.Time
	// EventClock trails the watermark while an event-time timer is unacknowledged.
	EventClock time.Time
	// EventsDue is false if a poll would give nothing.
	EventsDue bool
}

func eventOf(event *pb.Event) Event {
	key, namespace := string(event.Key), string(event.Namespace)
	if timer := event.GetTimer(); timer != nil {
		domain := fromContract[TimeDomain](timer.TimeDomain)
		return Event{Timer: &Timer{key, namespace, domain, time.UnixMilli(timer.TimeMs)}, Token: event.Token}
	}
	if window := event.GetWindow(); window != nil {
		// A worker reads windows from their bytes, and this shares its decoder. What was just decoded has no faults.
		encoded, _ := proto.Marshal(window)
		closed, _, _ := readClosedWindow(encoded)
		closed.Key, closed.Namespace, closed.State = key, namespace, window.State
		return Event{Window: &closed, Token: event.Token}
	}
	entry := event.GetExpiry().GetEntry()
	expiry := &Expiry{key, namespace, event.GetExpiry().GetState(), time.UnixMilli(entry.GetExpiresAtMs()), entry}
	return Event{Expiry: expiry, Token: event.Token}
}

func readClocks(_ context.Context, r result) (Clocks, error) {
	var clocks pb.Clocks
	if err := r.decode(bodyClocks, &clocks); err != nil {
		return Clocks{}, err
	}
	return Clocks{timeOf(clocks.WatermarkMs), timeOf(clocks.EventClockMs), clocks.EventsDue}, nil
}

package ebbstore

import (
	"cmp"
	"fmt"
	"time"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A Windowing groups a key's writes into windows that close: it is [Tumbling], [Hopping] or [Sessions].
type Windowing interface{ closing() windowSpec }

// Tumbling windows follow one another, so each write is in one.
type Tumbling struct {
	Size time.Duration
	// Offset moves the starts, which are otherwise multiples of Size since 1970 in UTC.
	Offset time.Duration
	// AllowedLateness is how long a window that has closed still takes writes. Each of them fires it again.
	AllowedLateness time.Duration
	// ProcessingTime goes by the server's clock, and not by event time.
	ProcessingTime bool
}

// Hopping windows overlap, since one starts with each Every. The other fields are those of [Tumbling].
type Hopping struct {
	Size, Every, Offset, AllowedLateness time.Duration
	ProcessingTime                       bool
}

// Sessions last from a write until the key has had none for Gap. The other fields are those of [Tumbling].
type Sessions struct {
	Gap, AllowedLateness time.Duration
	ProcessingTime       bool
}

// Rolling covers the step that holds an operation's time, and the steps before it that make up Last.
type Rolling struct {
	// Last must be a whole number of steps, and Every is the length of one.
	Last, Every time.Duration
	// Offset moves the starts of the steps, which are otherwise multiples of Every since 1970 in UTC.
	Offset time.Duration
	Time   TimeDomain
}

// A windowSpec is what the four declarations have in common.
type windowSpec struct {
	kind                          pb.WindowType
	size, slide, offset, lateness time.Duration
	isProcessingTime              bool
}

func (w Tumbling) closing() windowSpec {
	return windowSpec{pb.WindowType_WINDOW_TYPE_TUMBLING, w.Size, 0, w.Offset, w.AllowedLateness, w.ProcessingTime}
}

func (w Hopping) closing() windowSpec {
	return windowSpec{pb.WindowType_WINDOW_TYPE_HOPPING, w.Size, w.Every, w.Offset, w.AllowedLateness, w.ProcessingTime}
}

func (w Sessions) closing() windowSpec {
	return windowSpec{pb.WindowType_WINDOW_TYPE_SESSION, w.Gap, 0, 0, w.AllowedLateness, w.ProcessingTime}
}

func (w Rolling) rolling() windowSpec {
	return windowSpec{pb.WindowType_WINDOW_TYPE_ROLLING, w.Last, w.Every, w.Offset, 0, w.Time == ProcessingTime}
}

// newWindowedState gives a descriptor its window. The server judges all but the units.
func newWindowedState[T any](descriptor *pb.StateDescriptor, w windowSpec, readValue func(storedEntry) (T, error)) *state[T, Entry[T]] {
	var fault *Error
	ms := func(what string, d time.Duration) int64 {
		if d == 0 {
			return 0
		}
		magnitude, err := durationMs(fmt.Sprintf("the window's %s in state %q", what, descriptor.Name), d.Abs(), ErrInvalidDescriptor)
		fault = cmp.Or(fault, err)
		return magnitude * int64(cmp.Compare(d, 0))
	}
	descriptor.Window = &pb.Windowing{
		Type: w.kind, SizeMs: ms("length", w.size), SlideMs: ms("Every", w.slide),
		OffsetMs: ms("Offset", w.offset), AllowedLatenessMs: ms("AllowedLateness", w.lateness),
	}
	options := StateOptions{Time: EventTime}
	if w.isProcessingTime {
		options.Time = ProcessingTime
	}
	s := newState(descriptor, options, readValue)
	s.err = fault
	return s
}

// windowsOf gives a descriptor's windows, if they close, or else its rolling span, if it has one.
func windowsOf(descriptor *pb.StateDescriptor) (Windowing, *Rolling) {
	w, domain := descriptor.GetWindow(), fromContract[TimeDomain](descriptor.GetTimeDomain())
	size, slide := durationOf(w.GetSizeMs()), durationOf(w.GetSlideMs())
	offset, lateness := durationOf(w.GetOffsetMs()), durationOf(w.GetAllowedLatenessMs())
	switch w.GetType() {
	case pb.WindowType_WINDOW_TYPE_TUMBLING:
		return Tumbling{size, offset, lateness, domain == ProcessingTime}, nil
	case pb.WindowType_WINDOW_TYPE_HOPPING:
		return Hopping{size, slide, offset, lateness, domain == ProcessingTime}, nil
	case pb.WindowType_WINDOW_TYPE_SESSION:
		return Sessions{size, lateness, domain == ProcessingTime}, nil
	case pb.WindowType_WINDOW_TYPE_ROLLING:
		return nil, &Rolling{size, slide, offset, domain}
	}
	return nil, nil
}

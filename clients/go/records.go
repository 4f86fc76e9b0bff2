package ebbstore

import (
	"cmp"
	"errors"
	"slices"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// send decodes records, keeps them, and sends the server what it needs of them. It stops once their payloads fill a
// request, and gives the number that it has sent.
func (in *Input[Raw, T, O]) send(r *run, input uint32, given []Record[Raw], log Log) (count int) {
	records := slices.Clone(given)
	values, unreadable := make([]T, len(records)), map[int]string{}
	b := &recordBatch{}
	b.handle = func(c *invocation, t *task) error { return in.handle(Context[O]{c}, t, values[t.index]) }
	b.reject = func(at int, rejection *pb.Rejection) Rejection {
		record := Record[any]{records[at].Offset, records[at].Value}
		return Rejection{rejection.Reason, cmp.Or(rejection.Message, unreadable[at]), in.Name, record}
	}
	b.keys, b.timesMs = makeIf[string](in.Key != nil, len(records)), makeIf[int64](in.Time != nil, len(records))
	header := log.header(input)
	header.Offsets, header.Payloads = make([]int64, len(records)), makeIf[[]byte](in.isOrdered(), len(records))

	for payloadBytes := 0; count < len(records) && payloadBytes < requestBytes; count++ {
		at := count
		header.Offsets[at] = records[at].Offset
		err := guard(func() (err error) {
			if values[at], err = in.Decode(records[at]); err != nil {
				return err
			}
			if in.Key != nil {
				b.keys[at] = in.Key(values[at])
			}
			if in.Time != nil {
				var bad *Error
				if b.timesMs[at], bad = timeMs(in.Time(values[at])); bad != nil {
					return errors.New(bad.Message)
				}
			}
			if in.isOrdered() {
				err = in.setPayload(header, at, values[at])
				payloadBytes += len(header.Payloads[at])
			}
			return err
		})
		if errors.Is(err, ErrSkip) {
			header.Skipped = append(header.Skipped, uint32(at))
		} else if err != nil {
			header.Unreadable, unreadable[at] = append(header.Unreadable, uint32(at)), err.Error()
		}
	}

	header.Offsets, header.TimesMs, header.Payloads = header.Offsets[:count], atMost(b.timesMs, count), atMost(header.Payloads, count)
	b.hold(count, header.Skipped)
	r.records.add(b, func() { r.outbox.sendRecords(header, atMost(b.keys, count)...) })
	return count
}

func makeIf[T any](isWanted bool, size int) []T {
	if !isWanted {
		return nil
	}
	return make([]T, size)
}

func atMost[T any](items []T, count int) []T { return items[:min(len(items), count)] }

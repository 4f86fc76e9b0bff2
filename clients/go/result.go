package ebbstore

import (
	"bytes"
	"math"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// The field numbers in this file are those of the contract. wire_test.go checks them against the generated code.

const (
	// The fields that hold the results: of an Execute or Pipeline response, and of an Own response.
	sharedResultsField = 1
	ownResultsField    = 2
)

// The fields of Result.
const (
	bodyEntry protowire.Number = 1 + iota
	bodyPage
	bodyEvents
	bodyOutcome
	bodyFailure
	bodyClocks
	bodyErased
	asOfField
)

// A result is what one operation did. Its body stays encoded, in the response, until somebody reads it.
type result struct {
	// body is 0 if the operation was done and has nothing to give.
	body    protowire.Number
	outcome pb.Outcome
	encoded []byte
	asOfMs  *int64
}

func malformed(err error) *Error {
	return codeError(codes.Internal, "the server's answer cannot be decoded: %v", err)
}

// appendResults splits a response into its results.
func appendResults(results []result, response []byte, field protowire.Number) ([]result, *Error) {
	outer := wireReader{rest: response}
	for outer.next() {
		if outer.field != field {
			continue
		}
		found, err := readResult(outer.bytes)
		if err != nil {
			return nil, err
		}
		results = append(results, found)
	}
	return results, outer.err
}

func readResult(encoded []byte) (found result, err *Error) {
	r := wireReader{rest: encoded}
	for r.next() {
		if r.field <= bodyErased {
			found.body, found.outcome, found.encoded = r.field, pb.Outcome(r.number), r.bytes
		} else if r.field == asOfField {
			found.asOfMs = new(int64(r.number))
		}
	}
	return found, r.err
}

// bodyIf gives the encoded body, or nil if the result has another.
func (r result) bodyIf(body protowire.Number) []byte {
	if r.body != body {
		return nil
	}
	return r.encoded
}

// decode reads a rare body with the generated code. It leaves message empty if the result has another body.
func (r result) decode(body protowire.Number, message proto.Message) error {
	if err := proto.Unmarshal(r.bodyIf(body), message); err != nil {
		return malformed(err)
	}
	return nil
}

// failure reads a result whose body is a failure.
func (r result) failure() *Error {
	var failure pb.Failure
	if err := proto.Unmarshal(r.encoded, &failure); err != nil {
		return malformed(err)
	}
	return failureError(&failure)
}

// The fields of Entry that can hold its content.
const (
	contentValue protowire.Number = 1 + iota
	contentInt64
	contentDouble
	contentStats
)

// A storedEntry is an Entry of the contract.
type storedEntry struct {
	content protowire.Number
	expires bool
	value   []byte
	integer int64
	double  float64
	stats   *pb.Stats

	mapKey                   []byte
	timestampMs, expiresAtMs int64
	window                   storedBounds
	// asOfMs is that of the result around the entry.
	asOfMs *int64
}

// A response has at most 4 MiB, so a value of this size is a good part of it.
const largeValueBytes = 512 << 10

// detach copies bytes out of a response, so that a small value that is kept does not keep the response in memory.
func detach(value []byte) []byte {
	if len(value) >= largeValueBytes {
		return slices.Clip(value)
	}
	return bytes.Clone(value)
}

// readEncoded decodes an Entry, and passes it to read.
func readEncoded[T any](encoded []byte, asOfMs *int64, read func(storedEntry) (T, error)) (none T, err error) {
	e := storedEntry{asOfMs: asOfMs}
	r := wireReader{rest: encoded}
	for r.next() {
		switch r.field {
		case contentValue:
			e.content, e.value = r.field, detach(r.bytes)
		case contentInt64:
			e.content, e.integer = r.field, protowire.DecodeZigZag(r.number)
		case contentDouble:
			e.content, e.double = r.field, math.Float64frombits(r.number)
		case contentStats:
			e.content, e.stats = r.field, &pb.Stats{}
			if err := proto.Unmarshal(r.bytes, e.stats); err != nil {
				return none, malformed(err)
			}
		case 5:
			e.mapKey = detach(r.bytes)
		case 6:
			e.timestampMs = int64(r.number)
		case 7:
			e.expires, e.expiresAtMs = true, int64(r.number)
		case 8:
			var fault *Error
			if e.window, fault = readBounds(r.bytes); fault != nil {
				return none, fault
			}
		}
	}
	if r.err != nil {
		return none, r.err
	}
	return read(e)
}

// storedOf converts an entry that the generated code has decoded, as part of a scan, an event or a description.
func storedOf(entry *pb.Entry) storedEntry {
	e := storedEntry{mapKey: entry.GetMapKey(), timestampMs: entry.GetTimestampMs(), expiresAtMs: entry.GetExpiresAtMs()}
	e.expires = entry != nil && entry.ExpiresAtMs != nil
	e.window = storedBounds{entry.GetWindow().GetStartMs(), entry.GetWindow().GetEndMs()}
	switch content := entry.GetContent().(type) {
	case *pb.Entry_Value:
		e.content, e.value = contentValue, content.Value
	case *pb.Entry_Int64Value:
		e.content, e.integer = contentInt64, content.Int64Value
	case *pb.Entry_DoubleValue:
		e.content, e.double = contentDouble, content.DoubleValue
	case *pb.Entry_Stats:
		e.content, e.stats = contentStats, content.Stats
	}
	return e
}

// holds guards against a declaration that was never checked against the stored one.
func (e *storedEntry) holds(content protowire.Number) error {
	if e.content != content {
		return invalid(ErrWrongKind, "the state is stored as another kind than it is declared")
	}
	return nil
}

// A storedPage is a Page of the contract, whose entries are still encoded.
type storedPage struct {
	encoded []byte
	// entries is how many it holds, and count is the answer to a range that only counts.
	entries, count int
	nextToken      []byte
	asOfMs         *int64
}

const pageEntriesField = 1

func (r result) page() (storedPage, error) {
	page := storedPage{encoded: r.bodyIf(bodyPage), asOfMs: r.asOfMs}
	fields := wireReader{rest: page.encoded}
	for fields.next() {
		switch fields.field {
		case pageEntriesField:
			page.entries++
		case 2:
			page.count = int(fields.number)
		case 3:
			page.nextToken = append([]byte(nil), fields.bytes...)
		}
	}
	if fields.err != nil {
		return storedPage{}, fields.err
	}
	return page, nil
}

// appendEntries reads each entry of a page. Beside an error it gives nil.
func appendEntries[T any](items []T, page storedPage, read func(storedEntry) (T, error)) ([]T, error) {
	if items == nil {
		items = make([]T, 0, page.entries)
	}
	return appendEach(items, page.encoded, pageEntriesField, page.asOfMs, read)
}

// appendEach reads the entries in one field of a message.
func appendEach[T any](items []T, message []byte, field protowire.Number, asOfMs *int64, read func(storedEntry) (T, error)) ([]T, error) {
	for r := (wireReader{rest: message}); r.seek(field); {
		item, err := readEncoded(r.bytes, asOfMs, read)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

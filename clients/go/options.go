package ebbstore

import (
	"math"
	"time"
)

// An Option changes one operation. One that does not go with the operation fails it with [ErrInvalidOperation].
type Option struct {
	kind   optionKind
	number int64
	text   string
	err    *Error
}

type optionKind uint16

const (
	optionNamespace optionKind = 1 << iota
	optionAt
	optionTTL
	optionPeek
	optionIfAbsent
	optionIfNewer
	optionReverse
	optionLimit
	optionPageSize
	optionKeyPrefix
	optionSince
	optionBefore

	keyOptions   = optionNamespace | optionAt
	readOptions  = keyOptions | optionPeek
	writeOptions = keyOptions | optionTTL
	putOptions   = writeOptions | optionIfAbsent | optionIfNewer
	countOptions = readOptions | optionSince | optionBefore
	rangeOptions = countOptions | optionReverse | optionLimit | optionPageSize
	scanOptions  = optionKeyPrefix | optionPageSize
)

var optionNames = map[optionKind]string{
	optionNamespace: "Namespace", optionAt: "At", optionTTL: "TTL", optionPeek: "Peek", optionIfAbsent: "IfAbsent",
	optionIfNewer: "IfNewer", optionReverse: "Reverse", optionLimit: "Limit", optionPageSize: "PageSize",
	optionKeyPrefix: "KeyPrefix", optionSince: "Since", optionBefore: "Before",
}

// Namespace picks one of several instances of a state under one key, such as one for each product.
func Namespace(namespace string) Option { return Option{kind: optionNamespace, text: namespace} }

// At gives the event time of the record in hand. Storing in event-time state requires it.
func At(eventTime time.Time) Option { return timeOption(optionAt, eventTime) }

// Since reads only the entries of a list or a map whose timestamp is this time or later.
func Since(from time.Time) Option { return timeOption(optionSince, from) }

// Before reads only the entries of a list or a map whose timestamp is earlier than this time.
func Before(to time.Time) Option { return timeOption(optionBefore, to) }

func timeOption(kind optionKind, t time.Time) Option {
	ms, err := timeMs(t)
	return Option{kind: kind, number: ms, err: err}
}

// TTL gives the entries that a write stores a TTL of their own, of at least 1 ms.
func TTL(ttl time.Duration) Option {
	ms, err := durationMs("the TTL", ttl, ErrInvalidOperation)
	return Option{kind: optionTTL, number: ms, err: err}
}

// Peek reads without renewing or removing anything.
func Peek() Option { return Option{kind: optionPeek} }

// IfAbsent makes a put leave a live entry as it is, and give [Exists].
func IfAbsent() Option { return Option{kind: optionIfAbsent} }

// IfNewer makes a put leave an entry with a later event time as it is, and give [Exists].
func IfNewer() Option { return Option{kind: optionIfNewer} }

// Reverse reads a list or a map from its end.
func Reverse() Option { return Option{kind: optionReverse} }

// Limit reads at most this many entries of a list or a map in all. It must be above 0.
func Limit(entries int) Option { return countOption(optionLimit, entries) }

// PageSize fetches at most this many entries at a time. By default a page has as many as the server fits.
func PageSize(entries int) Option { return countOption(optionPageSize, entries) }

// KeyPrefix scans only the keys that start with prefix.
func KeyPrefix(prefix string) Option { return Option{kind: optionKeyPrefix, text: prefix} }

func countOption(kind optionKind, entries int) Option {
	if entries <= 0 {
		return Option{kind: kind, err: invalid(ErrInvalidOperation, "%s is %d, and must be above 0", optionNames[kind], entries)}
	}
	return Option{kind: kind, number: min(int64(entries), math.MaxUint32)}
}

// settings are the options of one operation, gathered.
type settings struct {
	given                optionKind
	namespace, keyPrefix string
	eventTimeMs, ttlMs   int64
	sinceMs, beforeMs    int64
	limit, pageSize      uint32
	// err is the first thing that is wrong with the operation.
	err *Error
}

func gather(options []Option, allowed optionKind) (s settings) {
	for _, option := range options {
		s.given |= option.kind
		s.fail(option.err)
		if option.kind&^allowed != 0 {
			s.fail(invalid(ErrInvalidOperation, "the option %s does not go with this operation", optionNames[option.kind]))
		}
		switch option.kind {
		case optionNamespace:
			s.namespace = option.text
		case optionKeyPrefix:
			s.keyPrefix = option.text
		case optionAt:
			s.eventTimeMs = option.number
		case optionSince:
			s.sinceMs = option.number
		case optionBefore:
			s.beforeMs = option.number
		case optionTTL:
			s.ttlMs = option.number
		case optionLimit:
			s.limit = uint32(option.number)
		case optionPageSize:
			s.pageSize = uint32(option.number)
		}
	}
	return s
}

func (s *settings) has(kind optionKind) bool { return s.given&kind != 0 }

func (s *settings) fail(err *Error) {
	if s.err == nil {
		s.err = err
	}
}

package ebbstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"ebbstore.example/client/internal/exactjson"
)

// A Codec turns values into bytes and back. Its functions must be safe for concurrent use.
type Codec[T any] struct {
	// Name is stored with the state, so that a program that expects another encoding is refused. Empty matches any.
	Name   string
	Encode func(T) ([]byte, error)
	// Decode may keep the bytes.
	Decode func([]byte) (T, error)
	// Unordered says that the bytes do not sort as the values do, so that [Map.Between] refuses bounds.
	Unordered bool
}

// Bytes stores bytes as they are. It has no name, so it reads any state.
func Bytes() Codec[[]byte] {
	same := func(value []byte) ([]byte, error) { return value, nil }
	return Codec[[]byte]{Encode: same, Decode: same}
}

// String stores text as UTF-8. It refuses other bytes, which clients in other languages could not read.
func String() Codec[string] {
	return Codec[string]{
		Name:   "string",
		Encode: func(value string) ([]byte, error) { return []byte(value), checkUTF8(utf8.ValidString(value)) },
		Decode: func(stored []byte) (string, error) { return string(stored), checkUTF8(utf8.Valid(stored)) },
	}
}

func checkUTF8(valid bool) error {
	if valid {
		return nil
	}
	return errors.New("the string is not UTF-8; use the Bytes codec for other data")
}

// JSON stores the text that [encoding/json] writes. It refuses a value that would not come back equal, and a stored
// text that T cannot hold, and names the part at fault. JSON keeps no order: 10 sorts before 9.
func JSON[T any]() Codec[T] {
	exact := exactjson.New[T]()
	return Codec[T]{Name: "json", Encode: exact.Encode, Decode: exact.Decode, Unordered: true}
}

// Int64 stores an integer in 8 bytes that sort as the numbers do.
func Int64() Codec[int64] {
	return Codec[int64]{Name: "int64", Encode: encodeInt64, Decode: decodeInt64}
}

// Flipping the sign bit puts negative numbers first.
const signBit = 1 << 63

func encodeInt64(value int64) ([]byte, error) {
	return binary.BigEndian.AppendUint64(nil, uint64(value)^signBit), nil
}

func decodeInt64(stored []byte) (int64, error) {
	if len(stored) != 8 {
		return 0, fmt.Errorf("it has %d bytes, and not 8; use the codec that wrote it", len(stored))
	}
	return int64(binary.BigEndian.Uint64(stored) ^ signBit), nil
}

// Timestamp stores an instant as milliseconds since 1970, in 8 bytes that sort as the instants do. It refuses a
// finer time, and gives times back in UTC.
func Timestamp() Codec[time.Time] {
	return Codec[time.Time]{
		Name: "timestamp",
		Encode: func(value time.Time) ([]byte, error) {
			if value.Nanosecond()%int(time.Millisecond) != 0 {
				return nil, fmt.Errorf("%v is finer than a millisecond; call Truncate(time.Millisecond) on it", value)
			}
			if !time.UnixMilli(value.UnixMilli()).Equal(value) {
				return nil, fmt.Errorf("the year %d is out of range; check the unit of the number that it came from", value.Year())
			}
			return encodeInt64(value.UnixMilli())
		},
		Decode: func(stored []byte) (time.Time, error) {
			ms, err := decodeInt64(stored)
			return time.UnixMilli(ms).UTC(), err
		},
	}
}

// encode never gives nil bytes, which the contract would take for an absent field.
func (c Codec[T]) encode(value T) ([]byte, *Error) {
	encoded, err := c.Encode(value)
	if err != nil {
		return nil, codecFailed("encode a value", err)
	}
	if encoded == nil {
		return []byte{}, nil
	}
	return encoded, nil
}

func (c Codec[T]) decode(stored []byte) (T, error) {
	value, err := c.Decode(stored)
	if err != nil {
		return *new(T), codecFailed("decode what is stored", err)
	}
	return value, nil
}

func (c Codec[T]) readValue(entry storedEntry) (T, error) {
	if err := entry.holds(contentValue); err != nil {
		return *new(T), err
	}
	return c.decode(entry.value)
}

func codecFailed(job string, cause error) *Error {
	err := invalid(ErrCodecFailed, "the codec could not %s: %v", job, cause)
	err.cause = cause
	return err
}

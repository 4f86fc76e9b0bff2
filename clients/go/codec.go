package ebbstore

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// A Codec turns values into bytes and back. Its functions must be safe for concurrent use.
type Codec[T any] struct {
	// Name is stored with the state, so that a program that expects another encoding is refused. Empty matches any.
	Name   string
	Encode func(T) ([]byte, error)
	// Decode may keep the bytes.
	Decode func([]byte) (T, error)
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

// JSON stores plain JSON, by the rules of [encoding/json].
func JSON[T any]() Codec[T] {
	return Codec[T]{
		Name: "json",
		Encode: func(value T) ([]byte, error) {
			var text bytes.Buffer
			encoder := json.NewEncoder(&text)
			// Map keys and expectations compare bytes, and the other clients do not escape HTML.
			encoder.SetEscapeHTML(false)
			err := encoder.Encode(value)
			return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
		},
		Decode: func(stored []byte) (value T, err error) {
			err = json.Unmarshal(stored, &value)
			return value, err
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

func (c Codec[T]) readValue(entry *pb.Entry) (T, error) {
	content, err := contentOf[*pb.Entry_Value](entry)
	if err != nil {
		return *new(T), err
	}
	return c.decode(content.Value)
}

func codecFailed(job string, cause error) *Error {
	err := invalid(ErrCodecFailed, "the codec could not %s: %v", job, cause)
	err.cause = cause
	return err
}

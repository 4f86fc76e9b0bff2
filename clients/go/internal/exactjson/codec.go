// Package exactjson writes and reads the bytes of encoding/json, and refuses what that package would change
// without an error.
//
// Writing reads the text back and compares the two values (compare.go). Reading walks the text beside the type
// that receives it (inspect.go). Each check is skipped where the type (types.go) and a quick look at the text show
// that it could find nothing.
package exactjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"unicode/utf8"
)

// A Codec writes and reads values of type T.
type Codec[T any] struct{ traits traits }

// New examines T, so that each value need not be.
func New[T any]() Codec[T] { return Codec[T]{traitsOf(reflect.TypeFor[T]())} }

// Encode gives the text of a value that Decode would give back equal.
func (c Codec[T]) Encode(value T) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	// Map keys and expectations compare bytes, and the other clients do not escape HTML.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		// The encoder's error has no path. NaN, a function or a cycle differs even from itself.
		if fault := compareValues(value, value); fault != nil {
			return nil, fault
		}
		return nil, err
	}
	text := bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
	// The encoder writes this escape for invalid UTF-8, and never for a real U+FFFD.
	if !c.traits.mayChange && !bytes.Contains(text, []byte(`\ufffd`)) {
		return text, nil
	}
	// A type that writes its own JSON can put anything in a string.
	if mayHaveBadText(text) {
		if fault := inspect(text, nil, false); fault != nil {
			return nil, fault
		}
	}
	back, err := c.Decode(text)
	if err != nil {
		return nil, err
	}
	if fault := compareValues(value, back); fault != nil {
		return nil, fault
	}
	return text, nil
}

// Decode gives the value of a text, if T can hold all of it.
func (c Codec[T]) Decode(text []byte) (value T, err error) {
	err = c.unmarshal(text, &value)
	if err != nil || c.traits.isNarrow || bytes.Contains(text, []byte("null")) || mayHaveBadText(text) || mayBeRounded(text) {
		if fault := inspect(text, reflect.TypeFor[T](), err != nil); fault != nil {
			return value, fault
		}
	}
	return value, err
}

// unmarshal uses a Decoder, which is slower, only where it must look for unknown fields.
func (c Codec[T]) unmarshal(text []byte, value *T) error {
	if !c.traits.hasStruct {
		return json.Unmarshal(text, value)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(value)
	if err == nil && len(bytes.Trim(text[decoder.InputOffset():], " \t\r\n")) > 0 {
		return errors.New("there is more text after the JSON value")
	}
	return err
}

func mayHaveBadText(text []byte) bool {
	return !utf8.Valid(text) || bytes.Contains(text, []byte(`\ud`)) || bytes.Contains(text, []byte(`\uD`))
}

// mayBeRounded looks for a negative exponent, or for more than the 15 digits that a float64 always keeps.
func mayBeRounded(text []byte) bool {
	digits := 0
	for at, char := range text {
		switch {
		case char >= '0' && char <= '9':
			if digits++; digits > 15 {
				return true
			}
		case digits > 0 && (char == 'e' || char == 'E') && bytes.HasPrefix(text[at+1:], []byte("-")):
			return true
		case char != '.':
			digits = 0
		}
	}
	return false
}

package exactjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const notUTF8 = "the string is not valid Unicode; use []byte for other data"

// escapes matches each escape in a string, and captures a surrogate that is not part of a pair.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.`)

// An inspector walks a text beside the type that receives it.
type inspector struct {
	text    []byte
	decoder *json.Decoder
	// wasRefused says that the decoder has refused the text, so an unknown field is worth looking for.
	wasRefused bool
}

// inspect finds the first part of the text that target cannot hold. With a nil target it checks only the strings.
func inspect(text []byte, target reflect.Type, wasRefused bool) *fault {
	// The decoder has a better message for a syntax error. This also bounds the depth.
	if !json.Valid(text) {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return inspector{text, decoder, wasRefused}.value(target)
}

// next gives a token of the valid text, and a fault if it is a string in which the decoder replaced something.
func (i inspector) next() (json.Token, *fault) {
	start := i.decoder.InputOffset()
	token, _ := i.decoder.Token()
	if decoded, _ := token.(string); !strings.Contains(decoded, "\uFFFD") {
		return token, nil
	}
	source := i.text[start:i.decoder.InputOffset()]
	if !utf8.Valid(source) || hasLoneSurrogate(source) {
		return token, faultf(notUTF8)
	}
	return token, nil
}

func hasLoneSurrogate(source []byte) bool {
	for _, match := range escapes.FindAllSubmatch(source, -1) {
		if match[1] != nil {
			return true
		}
	}
	return false
}

func (i inspector) value(target reflect.Type) *fault {
	if target == rawMessageType {
		i.decoder.Decode(new(json.RawMessage))
		return nil
	}
	token, fault := i.next()
	if fault != nil {
		return fault
	}
	if token == nil {
		return checkNull(target)
	}
	for target != nil && target.Kind() == reflect.Pointer {
		target = target.Elem()
	}
	if target != nil && readsItself(target) {
		target = nil
	}
	switch token {
	case json.Delim('['):
		return i.array(target)
	case json.Delim('{'):
		return i.object(target)
	}
	if number, ok := token.(json.Number); ok {
		return checkNumber(string(number), target)
	}
	return nil
}

func kindOf(target reflect.Type) reflect.Kind {
	if target == nil {
		return reflect.Invalid
	}
	return target.Kind()
}

func elementOf(target reflect.Type) reflect.Type {
	switch kindOf(target) {
	case reflect.Slice, reflect.Array, reflect.Map:
		return target.Elem()
	case reflect.Interface:
		return target
	}
	return nil
}

func (i inspector) array(target reflect.Type) *fault {
	length := 0
	for ; i.decoder.More(); length++ {
		if fault := i.value(elementOf(target)); fault != nil {
			return fault.atIndex(length)
		}
	}
	i.next()
	if kindOf(target) == reflect.Array && target.Len() != length {
		return faultf("%d elements do not fit %v", length, target)
	}
	return nil
}

func (i inspector) object(target reflect.Type) *fault {
	for i.decoder.More() {
		token, fault := i.next()
		if fault != nil {
			return fault
		}
		name, inner := token.(string), elementOf(target)
		if kindOf(target) == reflect.Struct {
			if inner = memberType(target, name); inner == nil && i.wasRefused {
				return faultf("%v has no such field, so the next write would lose it; add the field", target).atName(name)
			}
		}
		if fault := i.value(inner); fault != nil {
			return fault.atName(name)
		}
	}
	i.next()
	return nil
}

func checkNull(target reflect.Type) *fault {
	if target == nil || isNullable(target) {
		return nil
	}
	// An optional type writes back the null that it read. Others, such as time.Time, ignore it.
	if reader, ok := reflect.New(target).Interface().(json.Unmarshaler); ok && reader.UnmarshalJSON([]byte("null")) == nil {
		if text, _ := json.Marshal(reader); string(text) == "null" {
			return nil
		}
	}
	return faultf("null does not fit %v; use a pointer", target)
}

// checkNumber accepts a number for a float if the float, printed briefly or at the same length, has the same digits.
func checkNumber(number string, target reflect.Type) *fault {
	bits := 64
	switch kindOf(target) {
	case reflect.Float32:
		bits = 32
	case reflect.Float64, reflect.Interface:
	default:
		return nil
	}
	float, err := strconv.ParseFloat(number, bits)
	digits := significantDigits(number)
	for _, precision := range []int{-1, len(digits) - 1} {
		if err == nil && significantDigits(strconv.FormatFloat(float, 'e', precision, bits)) == digits {
			return nil
		}
	}
	return faultf("%.40s would become %v in a float%d; use a type that holds it, such as int64 or json.Number", number, float, bits)
}

func significantDigits(number string) string {
	if at := strings.IndexAny(number, "eE"); at >= 0 {
		number = number[:at]
	}
	return strings.Trim(strings.Replace(number, ".", "", 1), "-0")
}

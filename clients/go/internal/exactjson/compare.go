package exactjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"unicode/utf8"
)

// maxDepth is the deepest nesting that encoding/json reads, with a pointer or an interface at each level.
const maxDepth = 2 * 10_000

func compareValues[T any](value, back T) *fault {
	return compare(reflect.ValueOf(&value).Elem(), reflect.ValueOf(&back).Elem(), 0)
}

// compare finds the first part of value that differs in back. A nil collection equals an empty one. The types
// differ only inside an interface, where a number, a slice or a map equals its generic form.
func compare(value, back reflect.Value, depth int) *fault {
	if depth++; depth > maxDepth {
		return faultf("the value has a cycle, or is nested too deeply")
	}
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	if back.Kind() == reflect.Interface {
		back = back.Elem()
	}
	switch {
	case !value.IsValid() && !back.IsValid():
		return nil
	case !value.IsValid():
		return faultf("nil would come back as %v", back.Type())
	case !back.IsValid() && isNullable(value.Type()) && value.IsNil():
		return nil
	case !back.IsValid():
		return faultf("this %v would come back as nil", value.Type())
	case value.Type() != back.Type():
		return compareGeneric(value, back, depth)
	case value.Type() == rawMessageType, value.Type() == reflect.TypeFor[[]byte]() && bytes.Equal(value.Bytes(), back.Bytes()):
		return nil
	}
	if equal, ok := callEqual(value, back); ok {
		return faultUnless(equal, value, back)
	}
	switch value.Kind() {
	case reflect.Pointer:
		if back.IsNil() && !value.IsNil() {
			return faultf("this %v would come back as nil", value.Type())
		}
		return compare(value.Elem(), back.Elem(), depth)
	case reflect.Struct:
		return compareStructs(value, back, depth)
	case reflect.Slice, reflect.Array:
		return compareElements(value, back, depth)
	case reflect.Map:
		return compareMaps(value, back, depth)
	case reflect.Func, reflect.Chan, reflect.Complex64, reflect.Complex128:
		if !value.IsZero() {
			return faultf("JSON cannot hold a %v", value.Type())
		}
		return nil
	}
	return compareScalars(value, back)
}

func faultUnless(equal bool, value, back reflect.Value) *fault {
	if equal {
		return nil
	}
	return faultf("%.40q would come back as %.40q", fmt.Sprint(value), fmt.Sprint(back))
}

// callEqual asks a type that has its own idea of equality, such as time.Time.
func callEqual(value, back reflect.Value) (equal, ok bool) {
	t := value.Type()
	if t.NumMethod() == 0 || t.Kind() == reflect.Pointer || !value.CanInterface() || !writesItself(t) {
		return false, false
	}
	method := value.MethodByName("Equal")
	if !method.IsValid() {
		return false, false
	}
	if m := method.Type(); m.NumIn() != 1 || m.In(0) != t || m.NumOut() != 1 || m.Out(0).Kind() != reflect.Bool {
		return false, false
	}
	return method.Call([]reflect.Value{back})[0].Bool(), true
}

func compareScalars(value, back reflect.Value) *fault {
	switch {
	case value.CanFloat() && (math.IsNaN(value.Float()) || math.IsInf(value.Float(), 0)) && !writesItself(value.Type()):
		return faultf("JSON cannot hold %v", value.Float())
	case value.CanFloat() && math.IsNaN(value.Float()):
		return faultUnless(math.IsNaN(back.Float()), value, back)
	case value.Equal(back):
		return nil
	case value.Kind() == reflect.String && !utf8.ValidString(value.String()):
		return faultf(notUTF8)
	}
	return faultUnless(false, value, back)
}

// compareGeneric compares a value with the bool, float64, string, []any or map[string]any that it became.
func compareGeneric(value, back reflect.Value, depth int) *fault {
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[json.Number]():
		// Decoding has checked its digits.
		return nil
	case back.CanFloat() && value.CanInt():
		return faultUnless(new(big.Float).SetInt64(value.Int()).Cmp(big.NewFloat(back.Float())) == 0, value, back)
	case back.CanFloat() && value.CanUint():
		return faultUnless(new(big.Float).SetUint64(value.Uint()).Cmp(big.NewFloat(back.Float())) == 0, value, back)
	case back.CanFloat() && value.CanFloat(), kind == back.Kind() && (kind == reflect.String || kind == reflect.Bool):
		return compareScalars(value, back.Convert(value.Type()))
	case back.Kind() == reflect.Slice && (kind == reflect.Slice || kind == reflect.Array):
		return compareElements(value, back, depth)
	case back.Kind() == reflect.Map && kind == reflect.Map && value.Type().Key().Kind() == reflect.String:
		return compareMaps(value, back, depth)
	}
	return faultf("this %v would come back as %v; declare its type in place of any", value.Type(), back.Type())
}

func compareElements(value, back reflect.Value, depth int) *fault {
	if value.Len() != back.Len() {
		return faultf("%d elements would come back as %d", value.Len(), back.Len())
	}
	for at := range value.Len() {
		if fault := compare(value.Index(at), back.Index(at), depth); fault != nil {
			return fault.atIndex(at)
		}
	}
	return nil
}

func compareMaps(value, back reflect.Value, depth int) *fault {
	for key, element := range value.Seq2() {
		counterpart := back.MapIndex(key.Convert(back.Type().Key()))
		if !counterpart.IsValid() {
			return faultf("the key would come back as another; a string must be UTF-8, and a time in UTC").atName(fmt.Sprint(key))
		}
		if fault := compare(element, counterpart, depth); fault != nil {
			return fault.atName(fmt.Sprint(key))
		}
	}
	return nil
}

func compareStructs(value, back reflect.Value, depth int) *fault {
	t := value.Type()
	isOpaque := value.CanInterface() && hasOwnFormat(t)
	if isOpaque && !bytes.Equal(marshalThroughPointer(value), marshalThroughPointer(back)) {
		return faultUnless(false, value, back)
	}
	for at := range t.NumField() {
		field := t.Field(at)
		if isLeftOut(field) || isOpaque && !field.IsExported() {
			continue
		}
		fault := compare(value.Field(at), back.Field(at), depth)
		if fault == nil {
			continue
		}
		if !field.IsExported() && !field.Anonymous {
			fault = faultf("JSON leaves out an unexported field; export it, or tag it `json:\"-\"`")
		}
		return fault.atName(field.Name)
	}
	return nil
}

// hasOwnFormat says whether a struct, such as big.Int, stores its unexported fields itself. Methods that come from
// an embedded field know nothing of the fields beside it.
func hasOwnFormat(t reflect.Type) bool {
	if !writesItself(t) || !readsItself(t) {
		return false
	}
	for field := range t.Fields() {
		if field.Anonymous && (writesItself(field.Type) || field.Type.Kind() == reflect.Pointer && writesItself(field.Type.Elem())) {
			return false
		}
	}
	return true
}

// marshalThroughPointer reaches the methods that have a pointer as their receiver. It gives nil on failure.
func marshalThroughPointer(value reflect.Value) []byte {
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	text, _ := json.Marshal(pointer.Interface())
	return text
}

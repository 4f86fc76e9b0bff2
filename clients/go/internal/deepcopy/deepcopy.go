// Package deepcopy copies values, so that changing the original leaves the copy as it is.
package deepcopy

import (
	"reflect"
	"sync"
	"time"
	"unsafe"

	"google.golang.org/protobuf/proto"
)

// Of copies all that a value refers to, also through unexported fields. It shares what has no copy or is known by
// its address: functions, channels, errors, map keys, time zones, types and unique handles.
func Of[T any](value T) T {
	if isFlat(reflect.TypeFor[T]()) {
		return value
	}
	copied := new(value)
	copier{}.detach(reflect.ValueOf(copied).Elem())
	return *copied
}

var flatTypes sync.Map

// isFlat says whether assigning a value of the type copies all that needs copying.
func isFlat(t reflect.Type) bool {
	if known, ok := flatTypes.Load(t); ok {
		return known.(bool)
	}
	flat := true
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface:
		flat = t == reflect.TypeFor[*time.Location]() || t.Implements(reflect.TypeFor[error]()) || t.Implements(reflect.TypeFor[reflect.Type]())
	case reflect.Slice, reflect.Map:
		flat = false
	case reflect.Array:
		flat = isFlat(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			flat = flat && (t.PkgPath() == "unique" || isFlat(field.Type))
		}
	}
	flatTypes.Store(t, flat)
	return flat
}

// A copier holds the copy of each reference that it has followed, so that a cycle ends.
type copier map[reference]reflect.Value

type reference struct {
	address unsafe.Pointer
	length  int
	of      reflect.Type
}

// detach replaces each reference in v, which must be settable, with one to a copy.
func (c copier) detach(v reflect.Value) {
	if isFlat(v.Type()) {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for index := range v.NumField() {
			// An unexported field can be set only through its address.
			field := v.Field(index)
			c.detach(reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem())
		}
	case reflect.Array:
		c.detachElements(v)
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(c.copyOf(v.Elem()))
		}
	default:
		if !v.IsNil() {
			v.Set(c.follow(v))
		}
	}
}

func (c copier) detachElements(v reflect.Value) {
	if !isFlat(v.Type().Elem()) {
		for index := range v.Len() {
			c.detach(v.Index(index))
		}
	}
}

func (c copier) copyOf(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	c.detach(copied)
	return copied
}

// follow copies a pointer, a slice or a map.
func (c copier) follow(v reflect.Value) reflect.Value {
	from := reference{address: v.UnsafePointer(), of: v.Type()}
	if v.Kind() == reflect.Slice {
		from.length = v.Len()
	}
	if copied, ok := c[from]; ok {
		return copied
	}
	switch v.Kind() {
	case reflect.Slice:
		c[from] = reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(c[from], v)
		c.detachElements(c[from])
	case reflect.Map:
		c[from] = reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			c[from].SetMapIndex(key, c.copyOf(value))
		}
	default:
		// A generated message points to its type's descriptors, which must stay shared.
		if message, ok := reflect.TypeAssert[proto.Message](v); ok && reflect.TypeOf(message.ProtoReflect().Interface()) == v.Type() {
			return reflect.ValueOf(proto.Clone(message))
		}
		c[from] = reflect.New(v.Type().Elem())
		c[from].Elem().Set(v.Elem())
		c.detach(c[from].Elem())
	}
	return c[from]
}

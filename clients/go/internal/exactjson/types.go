package exactjson

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
)

var rawMessageType = reflect.TypeFor[json.RawMessage]()

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func writesItself(t reflect.Type) bool {
	return implements[json.Marshaler](t) || implements[encoding.TextMarshaler](t)
}

func readsItself(t reflect.Type) bool {
	return implements[json.Unmarshaler](t) || implements[encoding.TextUnmarshaler](t)
}

func isNullable(t reflect.Type) bool {
	kind := t.Kind()
	return kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Map || kind == reflect.Slice
}

func isLeftOut(field reflect.StructField) bool { return field.Tag.Get("json") == "-" }

func taggedName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// traits say which checks a type needs.
type traits struct {
	// mayChange is false if every value with valid strings comes back equal.
	mayChange bool
	// isNarrow says that the type has a float32 or an array, for which even a short text can be too much.
	isNarrow  bool
	hasStruct bool
}

func traitsOf(t reflect.Type) (found traits) {
	found.gather(t, nil)
	return found
}

func (found *traits) gather(t reflect.Type, outer []reflect.Type) {
	if slices.Contains(outer, t) {
		found.mayChange = true
		return
	}
	outer = append(outer, t)
	found.mayChange = found.mayChange || writesItself(t) || readsItself(t)
	found.isNarrow = found.isNarrow || t.Kind() == reflect.Float32 || t.Kind() == reflect.Array
	switch t.Kind() {
	case reflect.Interface:
		found.mayChange = true
	case reflect.Pointer:
		found.mayChange = found.mayChange || isNullable(t.Elem())
		found.gather(t.Elem(), outer)
	case reflect.Map:
		found.gather(t.Key(), outer)
		found.gather(t.Elem(), outer)
	case reflect.Slice, reflect.Array:
		found.gather(t.Elem(), outer)
	case reflect.Struct:
		found.hasStruct = true
		names := map[string]bool{}
		for field := range t.Fields() {
			if isLeftOut(field) {
				continue
			}
			name := cmp.Or(taggedName(field), field.Name)
			// Fields that share a name hide one another, and a type's IsZero can drop a value.
			if !field.IsExported() || field.Anonymous || names[name] || strings.Contains(field.Tag.Get("json"), ",omitzero") {
				found.mayChange = true
			}
			names[name] = true
			if field.IsExported() || field.Anonymous {
				found.gather(field.Type, outer)
			}
		}
	}
}

type member struct {
	name   string
	target reflect.Type
}

// knownMembers holds a []member for each struct type.
var knownMembers sync.Map

// memberType gives the type of the field that receives an object's member, or nil. As in encoding/json, an exact
// name wins over one in another case, and a shallow field over an embedded one.
func memberType(t reflect.Type, name string) reflect.Type {
	known, ok := knownMembers.Load(t)
	if !ok {
		known, _ = knownMembers.LoadOrStore(t, membersOf(t))
	}
	var found reflect.Type
	for _, m := range known.([]member) {
		if m.name == name {
			return m.target
		}
		if found == nil && strings.EqualFold(m.name, name) {
			found = m.target
		}
	}
	return found
}

func membersOf(t reflect.Type) (members []member) {
	structs := []reflect.Type{t}
	for at := 0; at < len(structs); at++ {
		for field := range structs[at].Fields() {
			inner := field.Type
			if inner.Kind() == reflect.Pointer {
				inner = inner.Elem()
			}
			isEmbedded := field.Anonymous && inner.Kind() == reflect.Struct
			switch {
			case isLeftOut(field):
			case isEmbedded && taggedName(field) == "":
				if !slices.Contains(structs, inner) {
					structs = append(structs, inner)
				}
			case isEmbedded || field.IsExported():
				members = append(members, member{cmp.Or(taggedName(field), field.Name), field.Type})
			}
		}
	}
	return members
}

package ebbstore

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A wireWriter appends protobuf fields. The generated code would allocate several objects for each operation.
type wireWriter struct{ encoded []byte }

func (w *wireWriter) varint(field protowire.Number, value uint64) {
	w.encoded = protowire.AppendVarint(protowire.AppendTag(w.encoded, field, protowire.VarintType), value)
}

func (w *wireWriter) fixed64(field protowire.Number, value uint64) {
	w.encoded = protowire.AppendFixed64(protowire.AppendTag(w.encoded, field, protowire.Fixed64Type), value)
}

// flag leaves out false, which is the default.
func (w *wireWriter) flag(field protowire.Number, value bool) {
	if value {
		w.varint(field, 1)
	}
}

// nonzero leaves out 0, which is the default.
func (w *wireWriter) nonzero(field protowire.Number, value uint64) {
	if value != 0 {
		w.varint(field, value)
	}
}

// bytes leaves out nil, and writes an empty value.
func (w *wireWriter) bytes(field protowire.Number, value []byte) {
	if value != nil {
		w.encoded = protowire.AppendBytes(protowire.AppendTag(w.encoded, field, protowire.BytesType), value)
	}
}

// text leaves out "", which is the default.
func (w *wireWriter) text(field protowire.Number, value string) {
	if value != "" {
		w.encoded = protowire.AppendString(protowire.AppendTag(w.encoded, field, protowire.BytesType), value)
	}
}

// A nested is a message that is being written: the offsets of its length and of its content.
type nested struct{ length, content int }

// open begins a nested message, with room for a length of minBytes. The content must not be shorter than that.
func (w *wireWriter) open(field protowire.Number, minBytes int) nested {
	tagged := protowire.AppendTag(w.encoded, field, protowire.BytesType)
	w.encoded = protowire.AppendVarint(tagged, uint64(minBytes))
	return nested{len(tagged), len(w.encoded)}
}

// close fills in the length of a nested message, and moves the content if the length needs more room.
func (w *wireWriter) close(n nested) {
	size := uint64(len(w.encoded) - n.content)
	if extra := n.length + protowire.SizeVarint(size) - n.content; extra > 0 {
		w.encoded = slices.Grow(w.encoded, extra)[:len(w.encoded)+extra]
		copy(w.encoded[n.content+extra:], w.encoded[n.content:])
	}
	protowire.AppendVarint(w.encoded[:n.length], size)
}

// A wireReader steps through the fields of a protobuf message, without copying.
type wireReader struct {
	rest []byte
	// field is the current field. Its value is in number or in bytes, depending on its wire type.
	field  protowire.Number
	number uint64
	bytes  []byte
	// err is set if next stopped before the end.
	err *Error
}

func (r *wireReader) next() bool {
	if len(r.rest) == 0 {
		return false
	}
	field, wireType, size := protowire.ConsumeTag(r.rest)
	if size > 0 {
		r.field, r.number, r.bytes, r.rest = field, 0, nil, r.rest[size:]
		switch wireType {
		case protowire.VarintType:
			r.number, size = protowire.ConsumeVarint(r.rest)
		case protowire.Fixed64Type:
			r.number, size = protowire.ConsumeFixed64(r.rest)
		case protowire.BytesType:
			r.bytes, size = protowire.ConsumeBytes(r.rest)
		default:
			size = protowire.ConsumeFieldValue(field, wireType, r.rest)
		}
	}
	if size < 0 {
		r.err = malformed(protowire.ParseError(size))
		return false
	}
	r.rest = r.rest[size:]
	return true
}

// seek steps to the next field with this number.
func (r *wireReader) seek(field protowire.Number) bool {
	for r.next() {
		if r.field == field {
			return true
		}
	}
	return false
}

// appendVarints reads the current field of a repeated integer, which may or may not be packed.
func (r *wireReader) appendVarints(values []uint64) []uint64 {
	if r.bytes == nil {
		return append(values, r.number)
	}
	for rest := r.bytes; len(rest) > 0; {
		value, size := protowire.ConsumeVarint(rest)
		if size < 0 {
			r.err = malformed(protowire.ParseError(size))
			break
		}
		values, rest = append(values, value), rest[size:]
	}
	return values
}

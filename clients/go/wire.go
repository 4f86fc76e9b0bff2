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

// open begins a nested message, and gives the offset of its content for close.
func (w *wireWriter) open(field protowire.Number) int {
	w.encoded = append(protowire.AppendTag(w.encoded, field, protowire.BytesType), 0)
	return len(w.encoded)
}

// close fills in the length of a nested message. open left one byte for it, so a longer length moves the content.
func (w *wireWriter) close(start int) {
	size := len(w.encoded) - start
	if extra := protowire.SizeVarint(uint64(size)) - 1; extra > 0 {
		w.encoded = slices.Grow(w.encoded, extra)[:len(w.encoded)+extra]
		copy(w.encoded[start+extra:], w.encoded[start:])
	}
	protowire.AppendVarint(w.encoded[:start-1], uint64(size))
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

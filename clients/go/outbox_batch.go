package ebbstore

import (
	"cmp"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// The field numbers in this file are those of outbox.proto.

// Size is the number of bytes that the message takes in an outbox.
func (m *OutboxMessage) Size() int {
	size := textSize(m.ID) + textSize(m.Destination) + bytesSize(m.Key) + bytesSize(m.Value)
	if !m.Time.IsZero() {
		size += 1 + protowire.SizeVarint(uint64(m.Time.UnixMilli()))
	}
	for _, header := range m.Headers {
		size += 1 + protowire.SizeBytes(textSize(header.Name)+bytesSize(header.Value))
	}
	return size
}

func textSize(text string) int {
	if text == "" {
		return 0
	}
	return 1 + protowire.SizeBytes(len(text))
}

func bytesSize(value []byte) int {
	if value == nil {
		return 0
	}
	return 1 + protowire.SizeBytes(len(value))
}

// check refuses what the server would not store, or a client in another language could not read.
func (m *OutboxMessage) check(size int) error {
	if size > MaxOutboxMessageBytes {
		return invalid(ErrTooLarge, "output %q has %d bytes, and an outbox takes %d", m.ID, size, MaxOutboxMessageBytes)
	}
	isText := utf8.ValidString(m.Destination)
	for _, header := range m.Headers {
		isText = isText && utf8.ValidString(header.Name)
	}
	if !isText {
		return invalid(ErrCodecFailed, "the destination or a header's name of output %q is not UTF-8", m.ID)
	}
	return nil
}

// outboxMessage adds a message of this size to an OutboxBatch.
func (w *wireWriter) outboxMessage(m *OutboxMessage, size int) {
	message := w.open(1, size)
	w.text(1, m.ID)
	w.text(2, m.Destination)
	w.bytes(3, m.Key)
	w.bytes(4, m.Value)
	if !m.Time.IsZero() {
		w.varint(5, uint64(m.Time.UnixMilli()))
	}
	for _, header := range m.Headers {
		field := w.open(6, 0)
		w.text(1, header.Name)
		w.bytes(2, header.Value)
		w.close(field)
	}
	w.close(message)
}

// readOutbox gives the messages of OutboxBatches. Their keys and values lie in the batches' memory.
func readOutbox(batches [][]byte) ([]OutboxMessage, *Error) {
	count := 0
	for _, batch := range batches {
		for fields := (wireReader{rest: batch}); fields.seek(1); {
			count++
		}
	}
	messages, destination := make([]OutboxMessage, 0, count), ""
	for _, batch := range batches {
		fields := wireReader{rest: batch}
		for fields.seek(1) {
			m, err := readOutboxMessage(fields.bytes, destination)
			if err != nil {
				return nil, err
			}
			messages, destination = append(messages, m), m.Destination
		}
		if fields.err != nil {
			return nil, fields.err
		}
	}
	return messages, nil
}

// readOutboxMessage uses the text of the likely destination again, since most messages have the same.
func readOutboxMessage(encoded []byte, likely string) (m OutboxMessage, err *Error) {
	fields := wireReader{rest: encoded}
	for err == nil && fields.next() {
		switch value := fields.bytes[:len(fields.bytes):len(fields.bytes)]; fields.field {
		case 1:
			m.ID = string(value)
		case 2:
			if m.Destination = likely; string(value) != likely {
				m.Destination = string(value)
			}
		case 3:
			m.Key = value
		case 4:
			m.Value = value
		case 5:
			m.Time = time.UnixMilli(int64(fields.number))
		case 6:
			var header OutboxHeader
			header, err = readOutboxHeader(value)
			m.Headers = append(m.Headers, header)
		}
	}
	return m, cmp.Or(err, fields.err)
}

func readOutboxHeader(encoded []byte) (header OutboxHeader, err *Error) {
	fields := wireReader{rest: encoded}
	for fields.next() {
		switch fields.field {
		case 1:
			header.Name = string(fields.bytes)
		case 2:
			header.Value = fields.bytes[:len(fields.bytes):len(fields.bytes)]
		}
	}
	return header, fields.err
}

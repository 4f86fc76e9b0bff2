package main

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A smaller time is far more likely in seconds than before March 1973.
const earliestMs = 100_000_000_000

type request struct {
	time             time.Time
	visitor, section string
	bytes            int64
}

// readRequests yields the rows that follow the first skip.
func readRequests(input io.Reader, skip int64) iter.Seq2[request, error] {
	return func(yield func(request, error) bool) {
		text := bufio.NewReader(input)
		if first, _, _ := text.ReadRune(); first != '\uFEFF' {
			text.UnreadRune()
		}
		reader := csv.NewReader(text)
		columns, err := readHeader(reader)
		for index := int64(0); err == nil; index++ {
			var r request
			if r, err = readRequest(reader, columns); err == nil && index >= skip && !yield(r, nil) {
				return
			}
		}
		if err != io.EOF {
			yield(request{}, err)
		}
	}
}

func readHeader(reader *csv.Reader) (columns []int, err error) {
	header, err := reader.Read()
	if err != nil {
		return nil, fmt.Errorf("the input has no header: %w", err)
	}
	for _, name := range []string{"time_ms", "visitor", "section", "bytes"} {
		column := slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
		if column < 0 {
			return nil, fmt.Errorf("the header %q has no column %s; give comma-separated UTF-8", header, name)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

func readRequest(reader *csv.Reader, columns []int) (request, error) {
	row, err := reader.Read()
	for len(row) > 0 && strings.TrimSpace(strings.Join(row, "")) == "" {
		row, err = reader.Read()
	}
	if err != nil {
		return request{}, err
	}
	cell := func(at int) string { return strings.TrimSpace(row[columns[at]]) }
	ms, timeErr := strconv.ParseInt(cell(0), 10, 64)
	bytes, bytesErr := strconv.ParseInt(cell(3), 10, 64)
	line, _ := reader.FieldPos(0)
	switch err := cmp.Or(timeErr, bytesErr); {
	case err != nil:
		return request{}, fmt.Errorf("line %d: time_ms and bytes must be whole numbers: %w", line, err)
	case ms < earliestMs:
		return request{}, fmt.Errorf("line %d: time_ms is %d, which does not look like milliseconds", line, ms)
	case !utf8.ValidString(cell(1)) || !utf8.ValidString(cell(2)):
		return request{}, fmt.Errorf("line %d is not UTF-8", line)
	}
	return request{time.UnixMilli(ms), cell(1), cell(2), bytes}, nil
}

package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"

	ebbstore "ebbstore.example/client"
)

// A row has its cells, and the index of each column.
type row struct {
	cells   []string
	columns map[string]int
}

func (r row) cell(column string) string {
	if at, ok := r.columns[column]; ok && at < len(r.cells) {
		return strings.TrimSpace(r.cells[at])
	}
	return ""
}

type request struct {
	visitor       string
	timeMs, bytes int64
}

func readRequest(record ebbstore.Record[row]) (request, error) {
	visitor := record.Value.cell("visitor")
	if visitor == "" {
		return request{}, errors.New("it has no visitor")
	}
	timeMs, timeErr := strconv.ParseInt(record.Value.cell("time_ms"), 10, 64)
	bytes, bytesErr := strconv.ParseInt(record.Value.cell("bytes"), 10, 64)
	if err := cmp.Or(timeErr, bytesErr); err != nil {
		return request{}, fmt.Errorf("time_ms and bytes must be whole numbers: %w", err)
	}
	return request{visitor, timeMs, bytes}, nil
}

// csvSource gives each row its line number as its offset. The worker passes over those that it has handled.
func csvSource(path string) ebbstore.Source[row] {
	return ebbstore.Source[row]{Read: func(context.Context, int64) iter.Seq2[ebbstore.SourceBatch[row], error] {
		return func(yield func(ebbstore.SourceBatch[row], error) bool) {
			if err := readRows(path, func(rows []ebbstore.Record[row]) bool { return yield(ebbstore.SourceBatch[row]{Records: rows}, nil) }); err != nil {
				yield(ebbstore.SourceBatch[row]{}, fmt.Errorf("reading %s: %w", path, err))
			}
		}
	}}
}

func readRows(path string, take func([]ebbstore.Record[row]) bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.FieldsPerRecord = -1
	header, err := reader.Read()
	if err != nil {
		return err
	}
	columns := map[string]int{}
	for at, name := range header {
		columns[strings.ToLower(strings.Trim(name, " \uFEFF"))] = at
	}
	var rows []ebbstore.Record[row]
	for {
		cells, err := reader.Read()
		if err == io.EOF {
			take(rows)
			return nil
		} else if err != nil {
			return err
		}
		line, _ := reader.FieldPos(0)
		if rows = append(rows, ebbstore.Record[row]{Offset: int64(line), Value: row{cells, columns}}); len(rows) == 1024 {
			if !take(rows) {
				return nil
			}
			rows = rows[:0]
		}
	}
}

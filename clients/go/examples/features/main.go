// Features computes four features per web request, from four kinds of TTL. It reads CSV with the columns time_ms,
// visitor, section and bytes from standard input, and writes CSV. Each batch of rows is one atomic call that also
// stores its position, so a second run on the same input goes on where the first stopped.
package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	ebbstore "ebbstore.example/client"
)

const (
	disorder  = time.Minute
	batchRows = 500
)

var (
	sliding  = ebbstore.StateOptions{Time: ebbstore.EventTime, TTL: 90 * time.Minute}
	fixed    = ebbstore.StateOptions{Time: ebbstore.EventTime, TTL: 3 * time.Hour, Renew: ebbstore.RenewNever}
	requests = ebbstore.NewReducingState[int64]("requests", ebbstore.Sum, sliding)
	quota    = ebbstore.NewReducingState[int64]("quota", ebbstore.Sum, fixed)
	sections = ebbstore.NewMapState("sections", ebbstore.String(), ebbstore.String(), sliding)
	recent   = ebbstore.NewCappedListState("recent", ebbstore.JSON[int64](), 5, sliding)
)

// features are one request's reads, which have their results once the batch is committed.
type features struct {
	visitor         string
	requests, quota ebbstore.Lookup[int64]
	sections        ebbstore.Future[int]
	recent          ebbstore.Future[[]int64]
}

func startFeatures(ctx context.Context, batch *ebbstore.Batch, r request) features {
	at := ebbstore.At(r.time)
	// The store ignores a watermark below the one that it has.
	batch.AdvanceWatermarkAsync(ctx, "", r.time.Add(-disorder))
	sections.Key(r.visitor).PutAsync(ctx, batch, r.section, "", at)
	recent.Key(r.visitor).AppendAsync(ctx, batch, r.bytes, at)
	return features{
		visitor:  r.visitor,
		requests: requests.Key(r.visitor).AddAsync(ctx, batch, 1, at),
		quota:    quota.Key(r.visitor).AddAsync(ctx, batch, r.bytes, at),
		sections: sections.Key(r.visitor).CountAsync(ctx, batch, at),
		recent:   recent.Key(r.visitor).ValuesAsync(ctx, batch, at),
	}
}

func (f features) row(ctx context.Context) ([]string, error) {
	requests, requestsErr := sumText(f.requests.Wait(ctx))
	quota, quotaErr := sumText(f.quota.Wait(ctx))
	sections, sectionsErr := f.sections.Wait(ctx)
	recent, recentErr := f.recent.Wait(ctx)
	var recentBytes int64
	for _, size := range recent {
		recentBytes += size
	}
	row := []string{f.visitor, requests, quota, strconv.Itoa(sections), fmt.Sprint(recentBytes)}
	return row, cmp.Or(requestsErr, quotaErr, sectionsErr, recentErr)
}

// sumText is empty for a request that came too late to count.
func sumText(sum int64, stored bool, err error) (string, error) {
	if !stored {
		return "", err
	}
	return fmt.Sprint(sum), nil
}

func commit(ctx context.Context, store *ebbstore.Store, position int64, rows []request, output *csv.Writer) error {
	var started []features
	err := store.Batch(ctx, func(batch *ebbstore.Batch) error {
		batch.SwapPositionAsync(ctx, "requests", position, position+int64(len(rows)))
		for _, r := range rows {
			started = append(started, startFeatures(ctx, batch, r))
		}
		return nil
	})
	// A batch with a late request is committed, and the request's row shows that it did not count.
	if err != nil && !errors.Is(err, ebbstore.ErrLate) {
		return err
	}
	for _, f := range started {
		row, err := f.row(ctx)
		if err != nil {
			return err
		}
		output.Write(row)
	}
	output.Flush()
	return output.Error()
}

func run(ctx context.Context) error {
	client, err := ebbstore.Connect(cmp.Or(os.Getenv("EBBSTORE_ADDRESS"), "127.0.0.1:7411"), ebbstore.Config{})
	if err != nil {
		return err
	}
	defer client.Close()
	store, err := client.Open(ctx, "visitor-features", requests, quota, sections, recent)
	if err != nil {
		return err
	}
	positions, err := store.Positions(ctx)
	if err != nil {
		return err
	}

	output := csv.NewWriter(os.Stdout)
	output.Write([]string{"visitor", "requests", "quota_bytes", "sections", "recent_bytes"})
	position := positions["requests"]
	var rows []request
	for r, err := range readRequests(os.Stdin, position) {
		if err != nil {
			return err
		}
		if rows = append(rows, r); len(rows) == batchRows {
			if err := commit(ctx, store, position, rows, output); err != nil {
				return err
			}
			position, rows = position+batchRows, nil
		}
	}
	return commit(ctx, store, position, rows, output)
}

func main() {
	log.SetFlags(0)
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

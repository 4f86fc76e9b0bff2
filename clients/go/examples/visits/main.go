// Visits groups web requests into visits, which end at a pause of 20 s. It reads a CSV file with the columns time_ms,
// visitor and bytes, and writes CSV. A second run on the same store goes on after the last line that was committed.
package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"os"

	ebbstore "ebbstore.example/client"
)

func run(ctx context.Context, path, store string) error {
	client, err := ebbstore.Connect(cmp.Or(os.Getenv("EBBSTORE_ADDRESS"), "127.0.0.1:7411"), ebbstore.Config{})
	if err != nil {
		return err
	}
	defer client.Close()
	table := csv.NewWriter(os.Stdout)
	worker, err := ebbstore.NewWorker(client, visits, ebbstore.WorkerOptions[visit]{
		Store:   store,
		Sources: []ebbstore.Feed{requests.From(csvSource(path))},
		Sink: func(_ context.Context, outputs []ebbstore.Output[visit]) error {
			for _, output := range outputs {
				v := output.Value
				table.Write([]string{v.Visitor, fmt.Sprint(v.FirstMs), fmt.Sprint(v.LastMs), fmt.Sprint(v.Requests), fmt.Sprint(v.Bytes)})
			}
			table.Flush()
			return table.Error()
		},
		OnRetry: func(err error) { log.Print("Trying again: ", err) },
	})
	if err != nil {
		return err
	}
	fmt.Println("visitor,first_ms,last_ms,requests,bytes")
	return worker.Drain(ctx)
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 || len(os.Args) > 3 {
		log.Fatal("Usage: visits REQUESTS_CSV [STORE]")
	}
	store := "visits"
	if len(os.Args) == 3 {
		store = os.Args[2]
	}
	if err := run(context.Background(), os.Args[1], store); err != nil {
		log.Fatal(err)
	}
	if hasLeftOut.Load() {
		os.Exit(1)
	}
}

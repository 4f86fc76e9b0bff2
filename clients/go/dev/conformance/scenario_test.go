// Package conformance replays test/scenarios, whose README.md describes the format, through the typed API.
package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/goccy/go-yaml"

	ebbstore "ebbstore.example/client"
	"ebbstore.example/client/dev/testserver"
)

// fields is a scenario, a state, a step or a result.
type fields map[string]any

func (f fields) has(name string) bool  { _, ok := f[name]; return ok }
func (f fields) flag(name string) bool { return f[name] == true }

func (f fields) text(name, fallback string) string {
	if !f.has(name) {
		return fallback
	}
	return fmt.Sprint(f[name])
}

func (f fields) optionalText(name string) *string {
	if f[name] == nil {
		return nil
	}
	return new(f.text(name, ""))
}

func (f fields) texts(name string) (texts []string) {
	items, _ := f[name].([]any)
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

func (f fields) steps() (steps []fields) {
	for _, step := range f["steps"].([]any) {
		steps = append(steps, step.(map[string]any))
	}
	return steps
}

func number[N int | int64 | uint32 | float64](value any) N {
	switch value := value.(type) {
	case uint64:
		return N(value)
	case int64:
		return N(value)
	case float64:
		return N(value)
	}
	return 0
}

func TestScenarios(t *testing.T) {
	server, err := testserver.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Dispose()
	client, err := ebbstore.Connect(server.Addresses[0], ebbstore.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()

	files, _ := filepath.Glob(testserver.Checkout("test/scenarios/*.yaml"))
	if len(files) == 0 {
		t.Fatal("found no scenarios")
	}
	count := 0
	for _, file := range files {
		var scenarios []fields
		text, err := os.ReadFile(file)
		if err := cmp.Or(err, yaml.Unmarshal(text, &scenarios)); err != nil {
			t.Fatal(err)
		}
		for _, scenario := range scenarios {
			count++
			t.Run(filepath.Base(file)+"/"+scenario.text("name", ""), func(t *testing.T) {
				if slices.Contains(scenario.texts("needs"), "contract") {
					t.Skip("needs the bare contract")
				}
				replay(t, scenario, newDriver(t, server, client, fmt.Sprint("s", count)))
			})
		}
	}
	t.Logf("%d scenarios", count)
}

func replay(t *testing.T, scenario fields, d *driver) {
	open := fields{"do": "open", "states": scenario["states"], "inputs": scenario["inputs"]}
	for index, step := range append([]fields{open}, scenario.steps()...) {
		result, err := d.perform(step)
		if step.has("error") {
			err = judgeError(step, err)
		} else if err == nil {
			err = judge(step, result)
		}
		if err != nil {
			t.Fatalf("step %d, %v: %v", index, step, err)
		}
	}
}

func judgeError(step fields, err error) error {
	failure, ok := errors.AsType[*ebbstore.Error](err)
	if !ok || string(failure.Reason) != step["error"] {
		return fmt.Errorf("got the error %v", err)
	}
	details, _ := step["details"].(map[string]any)
	for name, want := range details {
		if failure.Metadata[name] != want {
			return fmt.Errorf("got the details %v", failure.Metadata)
		}
	}
	return nil
}

func judge(step fields, result any) error {
	good := result != "late" && result != "exists"
	switch step["do"] {
	case "batch":
		for at, inner := range step.steps() {
			if err := judge(inner, result.([]any)[at]); err != nil {
				return fmt.Errorf("operation %d: %w", at, err)
			}
		}
	case "poll":
		sortBy(result, func(event fields) string {
			if event.has("domain") {
				return "1" + event.text("domain", "")
			}
			return fmt.Sprintf("0%s\x00%s\x00%s\x00%s\x00%020d", event["state"], event["key"], event["namespace"], event.text("mapKey", ""), event["expiresAt"])
		})
	case "scan":
		sortBy(result, func(entry fields) string { return fmt.Sprintf("%s\x00%s", entry["key"], entry["namespace"]) })
	}
	if step.has("want") {
		good = matches(result, step["want"])
	}
	if !good {
		return fmt.Errorf("got %v", result)
	}
	return nil
}

func sortBy(items any, rank func(fields) string) {
	slices.SortStableFunc(items.([]any), func(a, b any) int { return cmp.Compare(rank(a.(fields)), rank(b.(fields))) })
}

func matches(result, want any) bool {
	switch want := want.(type) {
	case []any:
		items, ok := result.([]any)
		return ok && slices.EqualFunc(items, want, matches)
	case map[string]any:
		found, ok := result.(fields)
		for name, value := range want {
			ok = ok && matches(found[name], value)
		}
		return ok
	case uint64, int64, float64:
		if fraction, ok := result.(float64); ok {
			return math.Abs(fraction-number[float64](want)) <= 1e-9
		}
		whole, ok := result.(int64)
		return ok && fmt.Sprint(whole) == fmt.Sprint(want)
	}
	return result == want
}

package tests

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"math/big"
	"net/netip"
	"os"
	"strconv"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
	"ebbstore.example/client/dev/testserver"
)

type vector struct{ Value, Hex string }

func readVectors(t *testing.T) (vectors struct {
	Int64, Timestamp []vector
	Strings          []string
}) {
	succeeds(t, json.Unmarshal(must(os.ReadFile(testserver.Checkout("test/vectors/codecs.json"))).in(t), &vectors))
	return vectors
}

func writes[T any](t *testing.T, codec ebbstore.Codec[T], value T, want []byte) {
	t.Helper()
	must(codec.Encode(value)).is(t, want)
	must(codec.Decode(want)).is(t, value)
}

func TestTheOrderedCodecsWriteTheSharedBytes(t *testing.T) {
	vectors := readVectors(t)
	equal(t, []string{ebbstore.Int64().Name, ebbstore.Timestamp().Name}, []string{"int64", "timestamp"})
	for _, v := range vectors.Int64 {
		writes(t, ebbstore.Int64(), must(strconv.ParseInt(v.Value, 10, 64)).in(t), must(hex.DecodeString(v.Hex)).in(t))
	}
	for _, v := range vectors.Timestamp {
		writes(t, ebbstore.Timestamp(), must(time.Parse(time.RFC3339, v.Value)).in(t), must(hex.DecodeString(v.Hex)).in(t))
	}
	says(t, must(ebbstore.Timestamp().Encode(time.Unix(1, 1))).err, "Truncate(time.Millisecond)")
	says(t, must(ebbstore.Timestamp().Encode(time.Unix(1<<60, 0))).err, "out of range")
	says(t, must(ebbstore.Timestamp().Decode(make([]byte, 9))).err, "9 bytes")
	says(t, must(ebbstore.Int64().Decode(nil)).err, "0 bytes")
}

func TestTheSharedStringsComeBack(t *testing.T) {
	texts := ebbstore.NewMapState("texts", ebbstore.String(), ebbstore.JSON[any](), forGood)
	ctx, store := t.Context(), open(t, sharedClient(t), texts)
	for _, text := range readVectors(t).Strings {
		must(texts.Key(text).Put(ctx, store, text, text)).in(t)
		entry := found(texts.Key(text).GetEntry(ctx, store, text)).in(t)
		equal(t, []any{entry.Key, entry.Value}, []any{text, text})
	}
	must(texts.Key("k").Put(ctx, store, "\xed\xa0\x80", 1)).fails(t, ebbstore.ErrCodecFailed)
}

func TestBoundsNeedACodecThatKeepsOrder(t *testing.T) {
	byNumber := ebbstore.NewMapState("byNumber", ebbstore.Int64(), ebbstore.Int64(), forGood)
	byJSON := ebbstore.NewMapState("byJSON", ebbstore.JSON[int](), ebbstore.Int64(), forGood)
	ctx, store := t.Context(), open(t, sharedClient(t), byNumber, byJSON)
	for _, key := range []int64{10, -1, 9, 2, 11} {
		byNumber.Key("k").PutAsync(ctx, store, key, key)
	}
	must(byNumber.Key("k").Between(new(int64(2)), new(int64(11))).Values(ctx, store)).is(t, []int64{2, 9, 10})
	says(t, must(byJSON.Key("k").Between(new(2), nil).Values(ctx, store)).err, "Int64")
	must(byJSON.Key("k").Between(nil, new(11)).Count(ctx, store)).fails(t, ebbstore.ErrInvalidOperation)
	must(byJSON.Key("k").Between(nil, nil).Count(ctx, store)).is(t, 0)
}

type (
	audit struct{ By string }
	order struct {
		audit
		ID     int64            `json:"id"`
		Lines  []line           `json:"lines,omitempty"`
		Note   *string          `json:"note"`
		Placed time.Time        `json:"placed,omitzero"`
		Counts map[int]int      `json:"counts,omitempty"`
		Extra  map[string]any   `json:"extra,omitempty"`
		Total  *big.Int         `json:"total,omitempty"`
		Host   netip.Addr       `json:"host,omitzero"`
		Raw    json.RawMessage  `json:"raw,omitempty"`
		Cache  map[string]chain `json:"-"`
		secret int
	}
	line struct {
		Name   string  `json:"name"`
		Weight float32 `json:"weight,omitempty"`
		Size   [2]int  `json:"size"`
	}
	chain   struct{ Next *chain }
	stamped struct {
		time.Time
		Label string
	}
	left     struct{ ID int }
	shadowed struct {
		left
		ID int
	}
)

func keeps[T any](t *testing.T, value T, want string) {
	t.Helper()
	equal(t, string(must(ebbstore.JSON[T]().Encode(value)).in(t)), want)
}

func refusesToWrite[T any](t *testing.T, value T, path string) {
	t.Helper()
	says(t, must(ebbstore.JSON[T]().Encode(value)).err, path+": ")
}

func refusesToRead[T any](t *testing.T, stored, path string) {
	t.Helper()
	says(t, must(ebbstore.JSON[T]().Decode([]byte(stored))).err, path+": ")
}

func TestJSONKeepsOrdinaryData(t *testing.T) {
	keeps(t, order{
		audit: audit{"<me>"}, ID: math.MaxInt64, Lines: []line{{"a", 0.1, [2]int{1, 2}}}, Counts: map[int]int{404: 1},
		Placed: time.Unix(0, 1).In(time.FixedZone("CET", 3600)), Total: big.NewInt(7), Host: netip.MustParseAddr("::1"),
		Raw: json.RawMessage(`[ 9007199254740993 ]`), Extra: map[string]any{}, Cache: map[string]chain{"a": {}},
	}, `{"By":"<me>","id":9223372036854775807,"lines":[{"name":"a","weight":0.1,"size":[1,2]}],"note":null,`+
		`"placed":"1970-01-01T01:00:00.000000001+01:00","counts":{"404":1},"total":7,"host":"::1","raw":[9007199254740993]}`)
	keeps(t, []any{1, uint8(2), float32(0.1), json.Number("3"), []string{"a"}, []int(nil), map[string]int{"b": 1}, nil}, `[1,2,0.1,3,["a"],null,{"b":1},null]`)
	keeps[any](t, []float64{1 << 60, 0.1 + 0.7, 5e-324, math.MaxFloat64}, `[1152921504606847000,0.8,5e-324,1.7976931348623157e+308]`)
	keeps(t, `\ufffd \ud800`, `"\\ufffd \\ud800"`)
	must(ebbstore.JSON[time.Time]().Encode(time.Now())).in(t)

	must(ebbstore.JSON[order]().Decode([]byte(`{"ID":1,"lines":null,"raw":"\ud800"} `))).is(t, order{ID: 1, Raw: json.RawMessage(`"\ud800"`)})
	must(ebbstore.JSON[any]().Decode([]byte(`["\ud83d\ude00\ufffd",1152921504606846976,0.10000000000000001,0e-999]`))).is(t, []any{"😀\ufffd", float64(1 << 60), 0.1, 0.0})
}

func TestJSONRefusesToWriteWhatWouldNotComeBack(t *testing.T) {
	refusesToWrite(t, "\xff", "$")
	refusesToWrite(t, []line{{}, {Name: "\xed\xa0\x80"}}, "$[1].Name")
	refusesToWrite(t, map[string]int{"\xff": 1}, `$["\xff"]`)
	refusesToWrite(t, order{Raw: json.RawMessage(`["\ud800"]`)}, "$.raw[0]")
	refusesToWrite(t, order{secret: 1}, "$.secret")
	refusesToWrite(t, order{Lines: []line{{Weight: float32(math.Inf(1))}}}, "$.Lines[0].Weight")
	refusesToWrite(t, stamped{time.Now(), "lost"}, "$.Label")
	refusesToWrite(t, shadowed{left{1}, 2}, "$.left.ID")
	refusesToWrite(t, new((*int)(nil)), "$")
	for _, part := range []any{
		int64(1<<53 + 1), int64(1152921504606847000), uint64(math.MaxUint64), math.NaN(),
		time.Now(), []byte("a"), audit{}, map[int]int{404: 1}, func() {},
	} {
		refusesToWrite(t, map[string]any{"part": part}, "$.part")
	}
	loop := &chain{}
	loop.Next = loop
	says(t, must(ebbstore.JSON[*chain]().Encode(loop)).err, "cycle")
}

func TestJSONRefusesToReadWhatItWouldChange(t *testing.T) {
	refusesToRead[any](t, `{"a":[9007199254740993]}`, "$.a[0]")
	refusesToRead[float64](t, `9007199254740993.0`, "$")
	refusesToRead[[]any](t, `[1e999]`, "$[0]")
	refusesToRead[[]float64](t, `[1e-999]`, "$[0]")
	refusesToRead[line](t, `{"weight":16777217}`, "$.weight")
	refusesToRead[line](t, `{"size":[1,2,3]}`, "$.size")
	refusesToRead[int](t, `null`, "$")
	refusesToRead[order](t, `null`, "$")
	refusesToRead[order](t, `{"by":null}`, "$.by")
	refusesToRead[order](t, `{"placed":null}`, "$.placed")
	refusesToRead[order](t, `{"counts":{"1":null}}`, `$.counts["1"]`)
	refusesToRead[order](t, `{"lines":[{"colour":"red"}]}`, "$.lines[0].colour")
	refusesToRead[[]string](t, `["\uD800"]`, "$[0]")
	refusesToRead[[]string](t, "[\"\xff\"]", "$[0]")
	refusesToRead[map[string]int](t, `{"\udc00":1}`, "$")
	for _, stored := range []string{"", "{} {}", "{}]", `{"id":1.5}`} {
		equal(t, must(ebbstore.JSON[order]().Decode([]byte(stored))).err != nil, true)
	}
}

package deepcopy

import (
	"io"
	"math/big"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

type node struct {
	Tags   []string
	counts map[string][]int
	next   *node
	extra  any
	pair   [2]*int
	amount *big.Int
}

func sample() node {
	return node{
		Tags: []string{"a"}, counts: map[string][]int{"a": {1}}, next: &node{Tags: []string{"b"}},
		extra: []byte("c"), pair: [2]*int{new(1)}, amount: big.NewInt(7),
	}
}

func TestACopyOutlastsChanges(t *testing.T) {
	original := sample()
	copied := Of(original)
	original.Tags[0], original.counts["a"][0], original.next.Tags[0] = "x", 2, "x"
	original.extra.([]byte)[0], *original.pair[0] = 'x', 2
	original.amount.SetInt64(8)
	if !reflect.DeepEqual(copied, sample()) {
		t.Fatalf("got %+v", copied)
	}
}

func TestCyclesStayCycles(t *testing.T) {
	ring, list := &node{}, []any{nil}
	ring.next, list[0] = ring, list
	if copied := Of(ring); copied == ring || copied.next != copied {
		t.Fatal("the ring is shared or broken")
	}
	if copied := Of(list); &copied[0] == &list[0] || &copied[0].([]any)[0] != &copied[0] {
		t.Fatal("the list is shared or broken")
	}
}

func TestValuesKnownByTheirAddressStayEqual(t *testing.T) {
	original := [...]any{time.Now(), netip.MustParseAddr("::1"), io.EOF, reflect.TypeFor[int](), nil}
	if copied := Of(original); copied != original {
		t.Fatalf("got %v", copied)
	}
}

func TestGeneratedMessagesAreCloned(t *testing.T) {
	original := wrapperspb.Bytes([]byte("a"))
	copied := Of(original)
	original.Value[0] = 'x'
	if !proto.Equal(copied, wrapperspb.Bytes([]byte("a"))) {
		t.Fatalf("got %v", copied)
	}
}

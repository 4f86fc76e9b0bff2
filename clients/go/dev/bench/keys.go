package main

import (
	"math"
	"math/rand/v2"
	"strconv"
)

const zipfExponent = 0.99

// zipfRanks draws ranks from 0, in constant time, by the method of Gray and others that YCSB uses.
// The Zipf of math/rand takes only exponents above 1.
func zipfRanks(count int) func() int {
	zeta := 0.0
	for rank := range count {
		zeta += math.Pow(float64(rank+1), -zipfExponent)
	}
	firstTwo := 1 + math.Pow(2, -zipfExponent)
	eta := (1 - math.Pow(2/float64(count), 1-zipfExponent)) / (1 - firstTwo/zeta)
	return func() int {
		u := rand.Float64()
		switch {
		case u*zeta < 1:
			return 0
		case u*zeta < firstTwo:
			return 1
		}
		return min(count-1, int(float64(count)*math.Exp(math.Log(eta*u-eta+1)/(1-zipfExponent))))
	}
}

// A keyMaker makes the keys of a round, as parts of one string. A key is "user-" and its rank, and then padding.
type keyMaker struct {
	padding []byte
	text    []byte
	ends    []int
	keys    []string
}

func (k *keyMaker) make(count int, nextRank func() int) []string {
	k.text, k.ends, k.keys = k.text[:0], k.ends[:0], k.keys[:0]
	for range count {
		start := len(k.text)
		k.text = strconv.AppendInt(append(k.text, "user-"...), int64(nextRank()), 10)
		k.text = append(k.text, k.padding[min(len(k.text)-start, len(k.padding)):]...)
		k.ends = append(k.ends, len(k.text))
	}
	text, start := string(k.text), 0
	for _, end := range k.ends {
		k.keys, start = append(k.keys, text[start:end]), end
	}
	return k.keys
}

package kafka

import (
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kgo"

	ebbstore "ebbstore.example/client"
)

var hashes = map[ebbstore.Partitioner]kgo.Partitioner{
	ebbstore.Murmur2: kgo.StickyKeyPartitioner(nil),
	ebbstore.CRC32: kgo.StickyKeyPartitioner(func(key []byte, partitions int) int {
		return int(crc32.ChecksumIEEE(key) % uint32(partitions))
	}),
}

// A partitioner places outputs by their keys, and markers in the first partition.
type partitioner struct {
	keyed         kgo.Partitioner
	progressTopic string
}

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	if topic == p.progressTopic {
		return kgo.ManualPartitioner().ForTopic(topic)
	}
	return p.keyed.ForTopic(topic)
}

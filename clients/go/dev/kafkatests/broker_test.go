// Package kafkatests tests, on a real broker, what the shared suite in test/kafka does not reach.
package kafkatests

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"ebbstore.example/client/dev/testserver"
)

var (
	brokers []kgo.Opt
	admin   *kadm.Client
)

// must is for TestMain, whose panic still ends the broker.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePorts(count int) (ports []string) {
	for range count {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func TestMain(m *testing.M) {
	folder, ports := must(os.MkdirTemp("", "ebb-")), freePorts(2)
	defer os.RemoveAll(folder)
	broker := exec.Command(testserver.Checkout("test/kafka/broker"), ports[0], ports[1], folder)
	if err := broker.Start(); err != nil {
		panic(err)
	}
	defer broker.Wait()
	defer broker.Process.Kill()
	brokers = []kgo.Opt{kgo.SeedBrokers("127.0.0.1:" + ports[0])}
	admin = must(kadm.NewOptClient(brokers...))
	defer admin.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	for {
		if live, err := admin.BrokerMetadata(kadm.WithAuthorizedOps(ctx)); err == nil && len(live.Brokers) > 0 {
			break
		}
		must(0, ctx.Err())
		time.Sleep(100 * time.Millisecond)
	}
	m.Run()
}

package tests

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	ebbstore "ebbstore.example/client"
)

func writeFile(t *testing.T, directory, name string, content []byte) string {
	path := filepath.Join(directory, name)
	succeeds(t, os.WriteFile(path, content, 0o600))
	return path
}

// selfSigned makes a certificate for the loopback address that is its own authority.
func selfSigned(t *testing.T, name string) (pair tls.Certificate, certFile, keyFile string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).in(t)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	write := func(kind string, der []byte) string {
		return writeFile(t, t.TempDir(), "pem", pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	certFile = write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)).in(t))
	keyFile = write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)).in(t))
	return must(tls.LoadX509KeyPair(certFile, keyFile)).in(t), certFile, keyFile
}

func serveTLS(t *testing.T, arguments ...string) (address string, trusting ebbstore.Config) {
	pair, certFile, keyFile := selfSigned(t, "server")
	server := ownServer(t, append(arguments, "--listen", "127.0.0.1:0", "--tls-cert", certFile, "--tls-key", keyFile)...)
	trusting = patient
	trusting.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.TLS.RootCAs.AddCert(pair.Leaf)
	return server.Addresses[1], trusting
}

func TestTLSAndTokens(t *testing.T) {
	const writer, reader = "token-of-the-writer", "token-of-the-reader"
	ctx := t.Context()
	address, config := serveTLS(t, "--tokens", writeFile(t, t.TempDir(), "tokens", []byte(writer+"\n"+reader+" read-only\n")))
	must(connect(t, address, config).Open(ctx, "s")).fails(t, ebbstore.ErrUnauthenticated)
	for _, security := range []*tls.Config{nil, {}} {
		wary := ebbstore.Config{TLS: security, Token: writer, ConnectTimeout: 300 * time.Millisecond}
		must(connect(t, address, wary).Open(ctx, "s")).fails(t, ebbstore.ErrUnavailable)
	}

	config.Token = writer + "\n"
	found(totals.Key("k").Add(ctx, open(t, connect(t, address, config)), 1)).is(t, 1)

	token := writer
	config.TokenFunc = func(context.Context) (string, error) { return token, nil }
	store := open(t, connect(t, address, config))
	token = "token-of-a-stranger"
	found(totals.Key("k").Add(ctx, store, 1)).fails(t, ebbstore.ErrUnauthenticated)
	token = reader
	found(totals.Key("k").Get(ctx, store)).is(t, 1)
	found(totals.Key("k").Add(ctx, store, 1)).fails(t, ebbstore.ErrPermissionDenied)
}

func TestARevokedTokenLeavesNoAddInDoubt(t *testing.T) {
	const revoked, kept = "token-that-is-revoked", "token-that-is-kept"
	ctx, directory := t.Context(), t.TempDir()
	server := ownServer(t, "--tokens", writeFile(t, directory, "tokens", []byte(revoked+"\n"+kept)))
	config := patient
	config.Token = revoked
	store := open(t, connect(t, server.Addresses[0], config))
	var answered atomic.Int64
	var lanes sync.WaitGroup
	add := func() error {
		_, stored, err := totals.Key("k").Add(ctx, store, 1)
		if stored {
			answered.Add(1)
		}
		return err
	}
	succeeds(t, add())
	writeFile(t, directory, "tokens", []byte(kept))
	for range 100 {
		lanes.Go(func() {
			err := add()
			for err == nil {
				err = add()
			}
			if !errors.Is(err, ebbstore.ErrUnauthenticated) || errors.Is(err, ebbstore.ErrOutcomeUnknown) {
				t.Error(err)
			}
		})
	}
	lanes.Wait()
	config.Token = kept
	found(totals.Key("k").Get(ctx, open(t, connect(t, server.Addresses[0], config)))).is(t, answered.Load())
}

func TestMutualTLS(t *testing.T) {
	pair, certFile, _ := selfSigned(t, "client")
	address, config := serveTLS(t, "--tls-client-ca", certFile)
	anonymous := ebbstore.Config{TLS: config.TLS.Clone(), ConnectTimeout: 300 * time.Millisecond}
	must(connect(t, address, anonymous).Admin().ListStores(t.Context())).fails(t, ebbstore.ErrUnavailable)

	config.TLS.Certificates = []tls.Certificate{pair}
	found(totals.Key("k").Add(t.Context(), open(t, connect(t, address, config)), 1)).is(t, 1)
}

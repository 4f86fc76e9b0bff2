// Package testserver runs real ebbstore processes for tests.
package testserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// Checkout gives the absolute form of a path that starts at the root of the repository.
func Checkout(path string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../../../..", path)
}

// A Server listens on a Unix socket that stays the same over restarts, and wherever its arguments say.
type Server struct {
	// Addresses has the Unix socket first.
	Addresses []string

	directory string
	arguments []string
	process   *exec.Cmd
}

// Start runs a server on a new directory.
func Start(arguments ...string) (*Server, error) {
	directory, err := os.MkdirTemp("", "ebb-")
	if err != nil {
		return nil, err
	}
	s := &Server{directory: directory, arguments: arguments}
	if err := s.Run(); err != nil {
		s.Dispose()
		return nil, err
	}
	return s, nil
}

// Run starts the process, again after Stop, and waits until it is ready.
func (s *Server) Run() error {
	serve := []string{Checkout("dist/cli/main.js"), "serve", "--data", s.directory + "/data", "--listen", "unix:" + s.directory + "/sock"}
	s.process = exec.Command("node", append(serve, s.arguments...)...)
	s.process.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		prefix, _, _ := strings.Cut(variable, "_")
		return prefix == "EBBSTORE" || prefix == "OTEL" || prefix == "AWS"
	})
	s.process.Env = append(s.process.Env, "AWS_EC2_METADATA_DISABLED=true")
	var errorOutput bytes.Buffer
	s.process.Stderr = &errorOutput
	output, err := s.process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := s.process.Start(); err != nil {
		return err
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var entry struct {
			Msg       string
			Addresses []string
		}
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "Ready" {
			s.Addresses = entry.Addresses
			go io.Copy(io.Discard, output)
			return nil
		}
	}
	err = s.process.Wait()
	return fmt.Errorf("the server exited (%v): %s", err, &errorOutput)
}

// Signal signals the process.
func (s *Server) Signal(signal syscall.Signal) {
	if s.process.Process != nil {
		s.process.Process.Signal(signal)
	}
}

// Stop signals the process and waits for its end.
func (s *Server) Stop(signal syscall.Signal) {
	s.Signal(signal)
	s.process.Wait()
}

// Dispose kills the process and removes its directory.
func (s *Server) Dispose() {
	s.Stop(syscall.SIGKILL)
	os.RemoveAll(s.directory)
}

package tests

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	ebbstore "ebbstore.example/client"
	"ebbstore.example/client/dev/testserver"
)

func run(t *testing.T, directory string, input []byte, command ...string) string {
	t.Helper()
	process := exec.CommandContext(t.Context(), command[0], command[1:]...)
	var errorOutput bytes.Buffer
	process.Dir, process.Stdin, process.Stderr = directory, bytes.NewReader(input), &errorOutput
	process.Env = append(process.Environ(), "EBBSTORE_ADDRESS="+shared.Addresses[0])
	output, err := process.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command[0], err, &errorOutput)
	}
	return string(output)
}

// realData gives the path of a file that is kept outside the repository, or skips the test.
func realData(t *testing.T, name string) string {
	path := testserver.Checkout("../shared/data/" + name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		t.Skip("../shared/data is absent")
	}
	return path
}

func firstBlock(page []byte, language string) []byte {
	return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)[1]
}

func TestAnEmptyProject(t *testing.T) {
	project := t.TempDir()
	readme := must(os.ReadFile(testserver.Checkout("clients/go/README.md"))).in(t)
	block := func(language string) []byte { return firstBlock(readme, language) }
	run(t, project, nil, "go", "mod", "init", "project.example/logins")
	writeFile(t, project, "main.go", block("go"))
	run(t, project, nil, "bash", "-ec", strings.ReplaceAll(string(block("sh")), "PATH_TO_CHECKOUT", `"$0"`), testserver.Checkout(""))

	t.Run("runs the example of the README", func(t *testing.T) {
		equal(t, run(t, project, nil, "go", "run", "."), "Oslo true 1\n")
	})

	t.Run("runs the worker of the README, which has nothing to do a second time", func(t *testing.T) {
		_, readme, _ = bytes.Cut(readme, []byte("## Workers"))
		writeFile(t, project, "main.go", block("go"))
		run(t, project, nil, "go", "build", "-o", "clicks", ".")
		equal(t, run(t, project, nil, "./clicks"), "record 1 is unreadable\nu1 clicked 2 times\n")
		equal(t, run(t, project, nil, "./clicks"), "")
	})

	t.Run("adds the Kafka module as the README says, and compiles the guide's program", func(t *testing.T) {
		_, readme, _ = bytes.Cut(readme, []byte("## Kafka"))
		install := strings.ReplaceAll(string(block("sh")), "PATH_TO_CHECKOUT", `"$0"`)
		guide := must(os.ReadFile(testserver.Checkout("docs/guides/kafka.md"))).in(t)
		writeFile(t, project, "main.go", firstBlock(guide, "go"))
		run(t, project, nil, "bash", "-ec", install, testserver.Checkout(""))
		run(t, project, nil, "go", "list", "-export", ".")
	})

	t.Run("reproduces the visits of real requests", func(t *testing.T) {
		want := must(os.ReadFile(realData(t, "web-requests.visits.csv"))).in(t)
		got := run(t, testserver.Checkout("clients/go"), nil, "go", "run", "./examples/visits", realData(t, "web-requests.csv"))
		if !slices.Equal(slices.Sorted(strings.Lines(got)), slices.Sorted(strings.Lines(string(want)))) {
			t.Fatal("the visits differ from web-requests.visits.csv")
		}
	})

	t.Run("reproduces the features of real requests, over two runs", func(t *testing.T) {
		requests := must(os.ReadFile(realData(t, "web-requests.csv"))).in(t)
		want := must(os.ReadFile(realData(t, "web-requests.features.csv"))).in(t)
		succeeds(t, os.CopyFS(project+"/features", os.DirFS(testserver.Checkout("clients/go/examples/features"))))
		run(t, project, nil, "go", "build", "-o", "job", "./features")

		start := bytes.Join(bytes.SplitAfter(requests, []byte("\n"))[:1234], nil)
		first := run(t, project, start, "./job")
		_, rest, _ := strings.Cut(run(t, project, requests, "./job"), "\n")
		if first+rest != string(want) {
			t.Fatal("the features differ from web-requests.features.csv")
		}
	})
}

const typeScriptPeer = `
import assert from 'node:assert/strict';
import { connect, json, string, valueState } from '@ebbstore/client';

const text = 'Tromsø 東京 😀 <&> \0';
const document = { list: [1, 2.5, null, true, { '😀': text }] };
const client = connect(process.env.EBBSTORE_ADDRESS, { timeout: '2m', connectTimeout: '2m' });
const store = await client.open(process.argv[1], { names: valueState(string()), documents: valueState(json()) });
assert.equal(await store.names.get('Gö'), text);
assert.deepEqual(await store.documents.get('Gö'), document);
await store.names.put('Nöde', text);
await store.documents.put('Nöde', document);
await client.close();
`

func TestTypeScriptReadsWhatGoWritesAndBack(t *testing.T) {
	text := "Tromsø 東京 😀 <&> \x00"
	document := map[string]any{"list": []any{1.0, 2.5, nil, true, map[string]any{"😀": text}}}
	documents := ebbstore.NewValueState("documents", ebbstore.JSON[map[string]any](), forGood)
	ctx, store := t.Context(), open(t, sharedClient(t), documents)
	must(names.Key("Gö").Put(ctx, store, text)).in(t)
	must(documents.Key("Gö").Put(ctx, store, document)).in(t)

	run(t, testserver.Checkout(""), nil, "node", "--input-type=module", "--eval", typeScriptPeer, store.Name())
	found(names.Key("Nöde").Get(ctx, store)).is(t, text)
	found(documents.Key("Nöde").Get(ctx, store)).is(t, document)
	succeeds(t, documents.Key("Nöde").Expect(ctx, store, &document))
}

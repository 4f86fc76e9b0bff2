// Completes the snippets that client-readmes.tools.test.ts runs.
import * as typescriptClient from '@ebbstore/client';
import { type Language, replaced } from './snippets.js';

/** What the comments at the ends of the printing lines promise. */
export function printedBy(code: string): string {
  const comments = code.match(/(?<=(?:console\.log|print|[pP]rintln)\(.* (?:\/\/|#) ).*\n/g);
  if (!comments) throw new Error(`No comment says what this prints:\n${code}`);
  return comments.join('');
}

/** Each fragment gets its own scope, so that two can declare the same name. */
const inBlocks = (fragments: string[]): string => fragments.map((code) => `{\n${code}}\n`).join('');

const CONTINUERS: Record<Language, (program: string, fragments: string[]) => string> = {
  ts(program, fragments) {
    const imports = `import { ${Object.keys(typescriptClient).join(', ')} } from '@ebbstore/client';`;
    const close = 'await client.close();';
    return replaced(replaced(program, /^import .*/, imports), close, fragments.join('') + close);
  },

  python(program, fragments) {
    const imports = 'from ebbstore import *\nfrom ebbstore.worker import Harness\n';
    const run = '\n\nasyncio.run(main())';
    return imports + replaced(program, run, fragments.join('').replace(/^/gm, ' '.repeat(8)) + run);
  },

  go(program, fragments) {
    const code = inBlocks(fragments);
    const packages = ['bytes', 'errors'].filter((name) => code.includes(`${name}.`));
    const imported = replaced(
      program,
      'import (',
      `import (${packages.map((name) => `"${name}";`).join('')} `,
    );
    // `main` ends before `check` if the program has that, and otherwise at the end of the file.
    if (program.includes('func check('))
      return replaced(imported, /}\s+func check\(/, `${code}}\nfunc check(`);
    const check = 'func check(err error) { if err != nil { log.Fatal(err) } }';
    return replaced(imported, /}\s*$/, `ctx := context.Background()\n${code}}\n${check}\n`);
  },

  java(program, fragments) {
    const imports = 'import java.nio.file.*; import java.util.*; import java.util.concurrent.*;\n';
    const throwing = replaced(program, /main\(String\[\] args\).*/, 'main(String[] args) throws Exception {');
    return imports + replaced(throwing, /}\s*}\s*}\s*$/, `${inBlocks(fragments)}}}}`);
  },
};

/** Appends fragments to a README's program, at the last point at which its client is open. */
export function continued(language: Language, program: string, fragments: string[]): string {
  return CONTINUERS[language](program, fragments);
}

const FLAKY_WORKERS: Record<Language, (sink: string) => string> = {
  ts: (sink) => `${sink}
import { arraySource, connect, createWorker, defineJob } from '@ebbstore/client';
const job = defineJob({})
  .emits<string>()
  .input('in', { decode: ({ value }: { value: string }) => value, key: () => 'k', onRecord: (value, { emit }) => emit(value) })
  .onRejected(() => {});
const sink: TransactionalSink<string> = {
  ...fileSink,
  async open(store, signal) {
    const { marker, publish } = await fileSink.open(store, signal);
    return { marker, async publish(...given) { await publish(...given); throw new SinkUnavailableError('lost'); } };
  },
};
const options = { store: 'flaky', sources: { in: arraySource(['a', 'b', 'c']) }, commitRecords: 1, sink };
await createWorker(connect('127.0.0.1:7411'), job, options).run();`,

  python: (sink) => `${sink}
import asyncio
from ebbstore import Client
from ebbstore.worker import Job, ListSource, Worker
job = Job([])
job.input("in", decode=lambda record: record.value, key=lambda _: "k")(lambda value, context: context.emit(value))
job.on_rejected(lambda rejection, context: None)
publish = FilePublisher.publish
async def unconfirmed(*given):
    await publish(*given)
    raise SinkUnavailableError("lost")
FilePublisher.publish = unconfirmed
async def main():
    async with Client("127.0.0.1:7411") as client:
        sources = {"in": ListSource(["a", "b", "c"])}
        await Worker(client, job, store="flaky", sources=sources, sink=FileSink(), commit_records=1).run()
asyncio.run(main())`,

  go: (sink) => `${sink}
type flakySink struct{ FileSink }
func (s flakySink) Open(ctx context.Context, store string) (ebbstore.Publisher, string, error) {
  publisher, marker, err := s.FileSink.Open(ctx, store)
  return flakyPublisher{publisher}, marker, err
}
type flakyPublisher struct{ ebbstore.Publisher }
func (p flakyPublisher) Publish(ctx context.Context, messages []ebbstore.OutboxMessage, marker string) error {
  if err := p.Publisher.Publish(ctx, messages, marker); err != nil { return err }
  return ebbstore.ErrSinkUnavailable
}
func main() {
  in := &ebbstore.Input[string, string, string]{
    Name: "in",
    Decode: func(record ebbstore.Record[string]) (string, error) { return record.Value, nil },
    Key: func(string) string { return "k" },
    OnRecord: func(c ebbstore.Context[string], value string) error { return c.Emit(value) },
  }
  job := ebbstore.Job[string]{
    Inputs: []ebbstore.JobInput[string]{in},
    OnRejected: func(ebbstore.Context[string], ebbstore.Rejection) error { return nil },
  }
  client, err := ebbstore.Connect("127.0.0.1:7411", ebbstore.Config{})
  if err != nil { panic(err) }
  worker, err := ebbstore.NewWorker(client, job, ebbstore.WorkerOptions[string]{
    Store: "flaky", TransactionalSink: flakySink{}, CommitRecords: 1,
    Sources: []ebbstore.Feed{in.From(ebbstore.SliceSource([]string{"a", "b", "c"}))},
  })
  if err == nil { err = worker.Run(context.Background()) }
  if err != nil { panic(err) }
}`,

  java: (sink) =>
    replaced(
      sink,
      /}\s*$/,
      `public static void main(String[] args) throws Exception {
        var in = Input.of("in", (String value) -> value).keyBy(value -> "k");
        var job = Job.of(in, new KeyedProcessFunction<String, String>() {
          public void processElement(String value, Context ctx, Collector<String> out) { out.collect(value); }
          public void onRejected(Rejection rejection, Context ctx, Collector<String> out) {}
        });
        var sink = new FileSink() {
          public Publisher open(String store) throws IOException {
            Publisher real = super.open(store);
            return new Publisher() {
              public Optional<String> marker() { return real.marker(); }
              public void publish(List<OutboxMessage> messages, String marker) throws Exception {
                real.publish(messages, marker);
                throw new SinkUnavailableException("lost", null);
              }
            };
          }
        };
        try (var client = ebbstore.client.EbbClient.connect("127.0.0.1:7411")) {
          Worker.newBuilder(client, "flaky", job)
            .setSource(in, Source.of(List.of("a", "b", "c"))).setSink(sink).setCommitRecords(1).build().run();
        }
      }}`,
    ),
};

/**
 * Adds a worker that writes "a", "b" and "c" through the guide's file sink, from the store `flaky`. Every publication is
 * stored and then reported as failed, so only the sink's marker keeps it from being repeated.
 */
export function withFlakySink(language: Language, sink: string): string {
  return FLAKY_WORKERS[language](sink);
}

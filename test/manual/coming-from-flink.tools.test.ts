// Runs the page's ebbstore fragments. ManualTest, in clients/java/flink, compiles its Flink fragments.
import { expect, test } from 'vitest';
import { BUILD_TIMEOUT_MS, usePrograms } from './programs.js';
import { snippet } from './snippets.js';

const PAGE = 'docs/getting-started/coming-from-flink.md';
const [, declare, open, add, collect] = snippet(PAGE, 'Windows', 'java', 1).split('\n');

const program = usePrograms().add(
  'java',
  `import ebbstore.client.*;
import ebbstore.client.worker.*;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

public class Ported extends KeyedProcessFunction<Long, Long> {
  record City(String name) {}

  ${declare.replace(/^var/, 'WindowedAggregatingStateDescriptor<Long, Long>')}
  ebbstore.client.worker.WindowedAggregatingState<Long, Long> count;

  @Override public void open(RuntimeContext runtime) {
    ${open}
  }
  @Override public void processElement(Long timeMs, Context ctx, Collector<Long> out) {
    ${add}
  }
  @Override public void onWindow(ClosedWindow window, Context ctx, Collector<Long> out) {
    ${collect}
  }
  @Override public void onRejected(Rejection rejection, Context ctx, Collector<Long> out) {
    throw new AssertionError(rejection);
  }

  public static void main(String[] args) throws Exception {
    var clicks = Input.of("clicks", (Long timeMs) -> timeMs).keyBy(timeMs -> "u1").withEventTime(timeMs -> timeMs, Duration.ZERO);
    try (var client = EbbClient.connect("127.0.0.1:7411"); var job = TestJob.start(client, Job.of(clicks, new Ported()))) {
      String user = "u1";
      ${snippet(PAGE, 'Coming from Flink', 'java', 1)}
      System.out.println(city.join());
      job.send(clicks, 1000L);
      job.send(clicks, 2000L);
      System.out.println(job.advanceWatermark(60_000));
    }
  }
}`,
);

test('the Java fragments read state and count a window', { timeout: BUILD_TIMEOUT_MS }, async () => {
  expect(await program.run()).toBe('Optional.empty\n[2]\n');
});

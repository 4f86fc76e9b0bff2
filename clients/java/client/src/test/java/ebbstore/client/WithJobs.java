package ebbstore.client;

import ebbstore.client.worker.Collector;
import ebbstore.client.worker.Input;
import ebbstore.client.worker.Job;
import ebbstore.client.worker.KeyedProcessFunction;
import ebbstore.client.worker.Rejection;
import ebbstore.client.worker.RuntimeContext;
import java.time.Duration;
import java.util.UUID;
import java.util.function.Function;

/** Builds jobs over records such as "u1 5000", which are a key and an event time. */
abstract class WithJobs extends WithServer {
    final Input<String, String> clicks = Input.<String, String>of("clicks", line -> line)
            .keyBy(line -> line.split(" ")[0])
            .withEventTime(line -> Long.parseLong(line.split(" ")[1]), Duration.ZERO);
    final String store = "job-" + UUID.randomUUID();

    /** Emits the reason of each rejection. */
    abstract static class Handlers extends KeyedProcessFunction<String, Object> {
        @Override
        public void onRejected(Rejection rejection, Context ctx, Collector<Object> out) {
            out.collect(rejection.reason());
        }
    }

    interface StateHandler<S> {
        void handle(S state, String record, KeyedProcessFunction.Context ctx, Collector<Object> out) throws Exception;
    }

    <S> Job<Object> jobOf(Function<RuntimeContext, S> declare, StateHandler<S> handler) {
        return Job.of(clicks, new Handlers() {
            private S state;

            @Override
            public void open(RuntimeContext runtime) {
                state = declare.apply(runtime);
            }

            @Override
            public void processElement(String record, Context ctx, Collector<Object> out) throws Exception {
                handler.handle(state, record, ctx, out);
            }
        });
    }

    Job<Object> jobOf(Job.Handler<String, Object> handler) {
        return jobOf(runtime -> null, (none, record, ctx, out) -> handler.processElement(record, ctx, out));
    }

    /** Counts each key's records in {@link #TOTAL}, and emits the count. */
    Job<Object> counting() {
        return jobOf(
                runtime -> runtime.getReducingState(TOTAL),
                (total, record, ctx, out) -> out.collect(total.addAndGet(1L)));
    }
}

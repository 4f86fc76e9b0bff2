package ebbstore.client.transport;

import ebbstore.client.ClientOptions;
import ebbstore.client.EbbException;
import ebbstore.v1.AdminServiceGrpc;
import ebbstore.v1.DescribeServerRequest;
import ebbstore.v1.DescribeServerResponse;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ConnectivityState;
import io.grpc.Context;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** A client's channels, and the calls on them that are not streams of operations. */
public final class Connection {
    private static final Metadata.Key<String> AUTHORIZATION =
            Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);
    private static final Pattern TOKEN = Pattern.compile("[!-~]+");
    private static final long CONNECT_POLL_MS = 5;
    /** gRPC's own pause between attempts starts at a second and grows to minutes, which is long for a sidecar. */
    private static final int POLLS_PER_ATTEMPT = 20;

    private static final Duration PROBE_TIMEOUT = Duration.ofMillis(250);
    /** With gRPC's 32 KiB, a stream would wait for a thread switch after each full message. */
    private static final int SEND_BUFFER_BYTES = 256 << 10;

    /** What a call does, which decides its channel, its default timeout and what a lost answer means. */
    public enum Kind {
        READ(false, false),
        WRITE(true, false),
        LONG_READ(false, true),
        LONG_WRITE(true, true);

        private final boolean isWrite;
        private final boolean isLong;

        Kind(boolean isWrite, boolean isLong) {
            this.isWrite = isWrite;
            this.isLong = isLong;
        }
    }

    private final String address;
    private final ClientOptions options;
    private final ManagedChannel shortCalls;
    private final LongCallChannels longCalls;
    private final Optional<Duration> chosenTimeout;

    public Connection(String address, ClientOptions options) {
        this(
                address,
                options,
                Channels.open(address, options),
                new LongCallChannels(() -> Channels.open(address, options)),
                Optional.empty());
    }

    private Connection(
            String address,
            ClientOptions options,
            ManagedChannel shortCalls,
            LongCallChannels longCalls,
            Optional<Duration> chosenTimeout) {
        this.address = address;
        this.options = options;
        this.shortCalls = shortCalls;
        this.longCalls = longCalls;
        this.chosenTimeout = chosenTimeout;
    }

    /** The same channels, with this timeout on calls of every kind. */
    public Connection withTimeout(Duration timeout) {
        return new Connection(address, options, shortCalls, longCalls, Optional.of(timeout));
    }

    public <Q, A> CompletableFuture<A> unary(MethodDescriptor<Q, A> method, Q request, Kind kind) {
        return unary(method, request, kind, Function.identity());
    }

    /** Cancelling the future cancels the call. */
    public <Q, A, T> CompletableFuture<T> unary(
            MethodDescriptor<Q, A> method, Q request, Kind kind, Function<A, T> reader) {
        AtomicReference<A> answer = new AtomicReference<>();
        return download(method, request, kind, answer::set, () -> reader.apply(answer.get()));
    }

    /** Asks for each answer only when the sink has taken the one before. Cancelling the future cancels the call. */
    public <Q, A, T> CompletableFuture<T> download(
            MethodDescriptor<Q, A> method, Q request, Kind kind, Consumer<A> sink, Supplier<T> result) {
        return whenReady(
                kind,
                done -> exchange(
                        newCall(method, kind, timeoutOf(kind)), request, new Answers<>(kind, sink, result, done)));
    }

    public void close() {
        shortCalls.shutdownNow();
        longCalls.close();
    }

    ClientOptions options() {
        return options;
    }

    Optional<Duration> timeoutOf(Kind kind) {
        return kind.isLong ? chosenTimeout : chosenTimeout.or(() -> Optional.of(options.timeout()));
    }

    /**
     * Waits for a connection before anything is sent, so that a failure until then is known to have changed nothing.
     * The action completes the future that it is given.
     */
    <T> CompletableFuture<T> whenReady(Kind kind, Consumer<CompletableFuture<T>> action) {
        CompletableFuture<T> done = new CompletableFuture<>();
        Duration patience = timeoutOf(kind)
                .filter(timeout -> timeout.compareTo(options.connectTimeout()) < 0)
                .orElse(options.connectTimeout());
        Runnable start = () -> {
            try {
                action.accept(done);
            } catch (RuntimeException error) {
                done.completeExceptionally(error);
            }
        };
        // Connects early, so that the first operation on a store need not wait for it.
        longCalls.current().getState(true);
        poll(kind, done, start, System.nanoTime() + TimeUnit.NANOSECONDS.convert(patience), 0);
        return done;
    }

    <Q, A> ClientCall<Q, A> newCall(MethodDescriptor<Q, A> method, Kind kind, Optional<Duration> timeout) {
        return newCall(
                method,
                kind,
                timeout.map(CallOptions.DEFAULT::withDeadlineAfter).orElse(CallOptions.DEFAULT));
    }

    <Q, A> ClientCall<Q, A> newCall(MethodDescriptor<Q, A> method, Kind kind, CallOptions chosen) {
        CallOptions settings = chosen.withOnReadyThreshold(SEND_BUFFER_BYTES);
        // A stream that many callers share must not end with the gRPC request of the one that happened to open it.
        Context callers = Context.ROOT.attach();
        try {
            return kind.isLong ? longCalls.newCall(method, settings) : shortCalls.newCall(method, settings);
        } finally {
            Context.ROOT.detach(callers);
        }
    }

    Metadata headers() {
        Metadata headers = new Metadata();
        options.token().map(token -> token.get().strip()).ifPresent(token -> {
            if (!TOKEN.matcher(token).matches()) {
                throw Errors.invalid("The token must be printable ASCII, without spaces.");
            }
            headers.put(AUTHORIZATION, "Bearer " + token);
        });
        return headers;
    }

    private <Q, A, T> void exchange(ClientCall<Q, A> call, Q request, Answers<A, T> answers) {
        answers.call = call;
        call.start(answers, headers());
        call.request(1);
        call.sendMessage(request);
        call.halfClose();
        answers.done.whenComplete((result, error) -> {
            if (error != null) {
                call.cancel("The caller gave up.", null);
            }
        });
    }

    private void poll(Kind kind, CompletableFuture<?> done, Runnable start, long giveUpAtNanos, int polls) {
        if (done.isDone()) {
            return;
        }
        ManagedChannel channel = kind.isLong ? longCalls.current() : shortCalls;
        ConnectivityState state = channel.getState(true);
        if (shortCalls.isShutdown()) {
            done.completeExceptionally(Errors.closed("The client is closed."));
        } else if (state == ConnectivityState.READY) {
            start.run();
        } else if (System.nanoTime() - giveUpAtNanos >= 0) {
            explainFailure(done);
        } else {
            if (polls % POLLS_PER_ATTEMPT == 0 && state == ConnectivityState.TRANSIENT_FAILURE) {
                channel.resetConnectBackoff();
            }
            Runnable next = () -> poll(kind, done, start, giveUpAtNanos, polls + 1);
            Threads.TIMER.schedule(() -> Threads.CALLBACKS.execute(next), CONNECT_POLL_MS, TimeUnit.MILLISECONDS);
        }
    }

    /** Only a call learns why the channel is down, such as a certificate that is not trusted. */
    private void explainFailure(CompletableFuture<?> done) {
        ClientCall<DescribeServerRequest, DescribeServerResponse> probe =
                newCall(AdminServiceGrpc.getDescribeServerMethod(), Kind.READ, Optional.of(PROBE_TIMEOUT));
        probe.start(
                new ClientCall.Listener<>() {
                    @Override
                    public void onClose(Status status, Metadata trailers) {
                        EbbException cause = Errors.of(status, trailers);
                        String message =
                                "Cannot reach ebbstore at " + address + ", and nothing was sent. " + cause.getMessage();
                        done.completeExceptionally(Errors.unavailable(message, cause.getCause()));
                    }
                },
                new Metadata());
    }

    private static final class Answers<A, T> extends ClientCall.Listener<A> {
        private final Kind kind;
        private final Consumer<A> sink;
        private final Supplier<T> result;
        private final CompletableFuture<T> done;
        private ClientCall<?, A> call;

        Answers(Kind kind, Consumer<A> sink, Supplier<T> result, CompletableFuture<T> done) {
            this.kind = kind;
            this.sink = sink;
            this.result = result;
            this.done = done;
        }

        @Override
        public void onMessage(A answer) {
            try {
                if (!done.isDone()) {
                    sink.accept(answer);
                    call.request(1);
                }
            } catch (RuntimeException error) {
                done.completeExceptionally(error);
            }
        }

        @Override
        public void onClose(Status status, Metadata trailers) {
            if (status.isOk()) {
                done.completeAsync(result, Runnable::run);
            } else {
                EbbException error = Errors.of(status, trailers);
                done.completeExceptionally(kind.isWrite ? Errors.ofSentWrite(error) : error);
            }
        }
    }
}

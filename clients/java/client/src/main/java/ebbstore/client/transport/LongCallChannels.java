package ebbstore.client.transport;

import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;

/**
 * The channels for streams and other long calls. The server's HTTP/2 library closes a connection after 1,000 stream
 * resets, and each call that times out or is cancelled is one. So short calls stay off these channels, and each takes
 * too few calls in its life to reach that limit.
 */
final class LongCallChannels {
    private static final int CALLS_PER_CHANNEL = 500;

    private final Supplier<ManagedChannel> opener;
    /** An earlier channel stays until its last call ends, since even a graceful shutdown can cut its streams. */
    private final Map<ManagedChannel, Integer> openCalls = new HashMap<>();

    private volatile ManagedChannel current;
    private int callsOnCurrent;

    LongCallChannels(Supplier<ManagedChannel> opener) {
        this.opener = opener;
        current = opener.get();
    }

    /** The channel of the next call. */
    ManagedChannel current() {
        return current;
    }

    synchronized <Q, A> ClientCall<Q, A> newCall(MethodDescriptor<Q, A> method, CallOptions options) {
        ManagedChannel channel = current;
        openCalls.merge(channel, 1, Integer::sum);
        if (++callsOnCurrent == CALLS_PER_CHANNEL && !channel.isShutdown()) {
            current = opener.get();
            callsOnCurrent = 0;
        }
        return new SimpleForwardingClientCall<>(channel.newCall(method, options)) {
            @Override
            public void start(Listener<A> listener, Metadata headers) {
                super.start(
                        new SimpleForwardingClientCallListener<>(listener) {
                            @Override
                            public void onClose(Status status, Metadata trailers) {
                                onCallEnded(channel);
                                super.onClose(status, trailers);
                            }
                        },
                        headers);
            }
        };
    }

    synchronized void close() {
        current.shutdownNow();
        openCalls.keySet().forEach(ManagedChannel::shutdownNow);
    }

    private synchronized void onCallEnded(ManagedChannel channel) {
        if (openCalls.merge(channel, -1, Integer::sum) == 0 && channel != current) {
            openCalls.remove(channel);
            channel.shutdown();
        }
    }
}

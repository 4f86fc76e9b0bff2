package ebbstore.client.transport;

import ebbstore.client.ClientOptions;
import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Builds a gRPC channel for an address. */
final class Channels {
    private static final String UNIX = "unix:";
    private static final Pattern HOST_AND_PORT = Pattern.compile("([^/\\s]+):(\\d{1,5})");
    private static final long KEEPALIVE_SECONDS = 30;
    /** The most that gRPC would grow it to. */
    private static final int WINDOW_BYTES = 8 << 20;

    private Channels() {}

    static ManagedChannel open(String address, ClientOptions options) {
        ManagedChannelBuilder<?> builder = builderFor(address, options.credentials())
                .executor(Threads.CALLBACKS)
                // Only this client knows which operations are safe to send again.
                .disableRetry()
                .disableServiceConfigLookUp()
                .proxyDetector(target -> null)
                .keepAliveTime(KEEPALIVE_SECONDS, TimeUnit.SECONDS);
        if (builder instanceof NettyChannelBuilder netty) {
            // To size the window itself, gRPC would ping the server as answers arrive, which costs both sides.
            netty.flowControlWindow(WINDOW_BYTES);
        }
        options.channelCustomizer().accept(builder);
        return builder.build();
    }

    private static ManagedChannelBuilder<?> builderFor(String address, ChannelCredentials credentials) {
        if (address.startsWith(UNIX) && address.length() > UNIX.length()) {
            String path = Path.of(address.substring(UNIX.length())).toUri().getRawPath();
            // The default authority would be the path, which HTTP/2 does not allow.
            ManagedChannelBuilder<?> builder =
                    Grpc.newChannelBuilder("unix://" + path, credentials).overrideAuthority("localhost");
            // gRPC sets this TCP option on every socket, and Netty then logs a warning at each connection.
            return builder instanceof NettyChannelBuilder netty
                    ? netty.withOption(ChannelOption.SO_KEEPALIVE, null)
                    : builder;
        }
        Matcher parts = HOST_AND_PORT.matcher(address);
        if (!parts.matches()) {
            throw new IllegalArgumentException("\"" + address + "\" is not an address. Give host:port or unix:PATH.");
        }
        return Grpc.newChannelBuilderForAddress(parts.group(1), Integer.parseInt(parts.group(2)), credentials);
    }
}

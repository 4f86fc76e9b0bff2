package ebbstore.client;

import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannelBuilder;
import io.grpc.TlsChannelCredentials;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** How a client connects. */
public final class ClientOptions {
    private final Builder settings;

    private ClientOptions(Builder settings) {
        this.settings = settings;
    }

    public static Builder newBuilder() {
        return new Builder();
    }

    public Duration timeout() {
        return settings.timeout;
    }

    public Duration connectTimeout() {
        return settings.connectTimeout;
    }

    public ChannelCredentials credentials() {
        return settings.credentials;
    }

    public Optional<Supplier<String>> token() {
        return Optional.ofNullable(settings.token);
    }

    public long maxPendingBytes() {
        return settings.maxPendingBytes;
    }

    public Consumer<ManagedChannelBuilder<?>> channelCustomizer() {
        return settings.channelCustomizer;
    }

    public static final class Builder {
        private Duration timeout = Duration.ofSeconds(30);
        private Duration connectTimeout = Duration.ofSeconds(5);
        private ChannelCredentials credentials = InsecureChannelCredentials.create();
        private Supplier<String> token;
        private long maxPendingBytes = 256 << 20;
        private Consumer<ManagedChannelBuilder<?>> channelCustomizer = builder -> {};

        private Builder() {}

        /** How long an operation or a call may wait for its answer. */
        public Builder setTimeout(Duration timeout) {
            this.timeout = Durations.positive("timeout", timeout);
            return this;
        }

        /** How long it may first wait for a connection. */
        public Builder setConnectTimeout(Duration connectTimeout) {
            this.connectTimeout = Durations.positive("connect timeout", connectTimeout);
            return this;
        }

        /** TLS, with the JVM's trusted authorities. */
        public Builder useTls() {
            return setCredentials(TlsChannelCredentials.create());
        }

        /** TLS, with the authorities in a PEM file. */
        public Builder useTls(Path authorities) throws IOException {
            return setCredentials(trusting(authorities).build());
        }

        /** All three are PEM files, and the key is in PKCS #8. */
        public Builder useMutualTls(Path authorities, Path certificate, Path key) throws IOException {
            return setCredentials(trusting(authorities)
                    .keyManager(certificate.toFile(), key.toFile())
                    .build());
        }

        /** For key stores and whatever else gRPC can do. */
        public Builder setCredentials(ChannelCredentials credentials) {
            this.credentials = Objects.requireNonNull(credentials, "credentials");
            return this;
        }

        public Builder setToken(String token) {
            Objects.requireNonNull(token, "token");
            return setToken(() -> token);
        }

        /** It is asked at the start of each call and stream. */
        public Builder setToken(Supplier<String> token) {
            this.token = Objects.requireNonNull(token, "token");
            return this;
        }

        /** What one store's unanswered operations may take before more are refused. */
        public Builder setMaxPendingBytes(long maxPendingBytes) {
            if (maxPendingBytes <= 0) {
                throw new IllegalArgumentException("The limit on pending bytes must be above zero.");
            }
            this.maxPendingBytes = maxPendingBytes;
            return this;
        }

        /** Has the last word on each channel: interceptors, a proxy, the name to expect in a certificate. */
        public Builder customizeChannel(Consumer<ManagedChannelBuilder<?>> customizer) {
            this.channelCustomizer = channelCustomizer.andThen(customizer);
            return this;
        }

        public ClientOptions build() {
            Builder copy = new Builder();
            copy.timeout = timeout;
            copy.connectTimeout = connectTimeout;
            copy.credentials = credentials;
            copy.token = token;
            copy.maxPendingBytes = maxPendingBytes;
            copy.channelCustomizer = channelCustomizer;
            return new ClientOptions(copy);
        }

        private static TlsChannelCredentials.Builder trusting(Path authorities) throws IOException {
            return TlsChannelCredentials.newBuilder().trustManager(authorities.toFile());
        }
    }
}

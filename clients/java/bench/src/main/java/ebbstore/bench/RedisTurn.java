package ebbstore.bench;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.LettuceVersion;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SetArgs;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.codec.RedisCodec;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.NettyCustomizer;
import io.netty.channel.Channel;
import io.netty.handler.flush.FlushConsolidationHandler;

/** Lettuce, pipelined on one connection, on a Redis that is already filled. */
final class RedisTurn {
    private static final int COMMANDS_PER_FLUSH = 256;

    private RedisTurn() {}

    static Turn run(String socket, Work work) throws Exception {
        // By default each command costs a system call and a timer.
        ClientResources resources = ClientResources.builder()
                .nettyCustomizer(new NettyCustomizer() {
                    @Override
                    public void afterChannelInitialized(Channel channel) {
                        channel.pipeline().addFirst(new FlushConsolidationHandler(COMMANDS_PER_FLUSH, true));
                    }
                })
                .build();
        try (RedisClient client =
                RedisClient.create(resources, RedisURI.Builder.socket(socket).build())) {
            client.setOptions(ClientOptions.builder()
                    .timeoutOptions(TimeoutOptions.create())
                    .socketOptions(SocketOptions.builder().keepAlive(false).build())
                    .build());
            var redis = client.connect(RedisCodec.of(StringCodec.UTF8, ByteArrayCodec.INSTANCE))
                    .async();
            var expiry = SetArgs.Builder.px(Work.TTL);
            long perSecond = work.concurrently(key -> redis.get(key).thenCompose(value -> {
                Work.checkFound(value != null, key);
                return redis.set(key, Work.nextValue(), expiry);
            }));
            return new Turn(perSecond, "Lettuce " + LettuceVersion.getVersion());
        } finally {
            resources.shutdown().get();
        }
    }
}

package ebbstore.bench;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import org.newsclub.net.unix.AFUNIXSocket;
import org.newsclub.net.unix.AFUNIXSocketAddress;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.Pipeline;
import redis.clients.jedis.Response;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.params.SetParams;

/** Jedis, with a pipeline and a connection for each lane, on a Redis that is already filled. */
final class RedisTurn {
    private static final SetParams EXPIRY = SetParams.setParams().px(Work.TTL.toMillis());

    private RedisTurn() {}

    static Turn run(String socket, Work work) throws Exception {
        List<Jedis> connections = new ArrayList<>();
        try {
            List<Work.Lane> lanes = new ArrayList<>();
            while (lanes.size() < Work.LANES) {
                Jedis redis = new Jedis(() -> connect(socket));
                connections.add(redis);
                Pipeline pipeline = redis.pipelined();
                lanes.add(keys -> runRound(pipeline, keys));
            }
            return work.measure(lanes, "Jedis " + version());
        } finally {
            connections.forEach(Jedis::close);
        }
    }

    private static void runRound(Pipeline pipeline, List<String> keys) {
        List<Response<byte[]>> found = new ArrayList<>(keys.size());
        for (String key : keys) {
            found.add(pipeline.get(key.getBytes(StandardCharsets.UTF_8)));
        }
        pipeline.sync();
        List<Response<String>> written = new ArrayList<>(keys.size());
        for (int index = 0; index < keys.size(); index++) {
            String key = keys.get(index);
            Work.checkFound(found.get(index).get() != null, key);
            written.add(pipeline.set(key.getBytes(StandardCharsets.UTF_8), Work.nextValue(), EXPIRY));
        }
        pipeline.sync();
        // A failed command throws only when its response is read.
        written.forEach(Response::get);
    }

    private static String version() throws IOException {
        try (InputStream file = Jedis.class.getResourceAsStream("/META-INF/maven/redis.clients/jedis/pom.properties")) {
            Properties properties = new Properties();
            properties.load(file);
            return properties.getProperty("version");
        }
    }

    private static Socket connect(String path) {
        try {
            return AFUNIXSocket.connectTo(AFUNIXSocketAddress.of(new File(path)));
        } catch (IOException cause) {
            throw new JedisConnectionException(cause);
        }
    }
}

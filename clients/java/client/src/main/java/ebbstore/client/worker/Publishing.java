package ebbstore.client.worker;

import com.google.protobuf.ByteString;
import ebbstore.v1.RunResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;

/** One claim's use of a transactional sink. */
final class Publishing {
    private record Publication(List<ByteString> batches, String marker) {}

    /** The sink's last marker, once it is open. */
    final CompletableFuture<String> marker = new CompletableFuture<>();

    volatile boolean hasPublished;

    private final Requests requests;
    private final BlockingQueue<Publication> publications = new LinkedBlockingQueue<>();
    private List<ByteString> batches = new ArrayList<>();

    Publishing(Requests requests) {
        this.requests = requests;
    }

    void receive(RunResponse response) {
        batches.addAll(response.getOutboxList());
        if (!response.getPublish().isEmpty()) {
            publications.add(new Publication(batches, response.getPublish()));
            batches = new ArrayList<>();
        }
    }

    /** Publishes until the sink fails or this thread is interrupted. */
    void run(TransactionalSink<?> sink, String store) throws Exception {
        TransactionalSink.Publisher publisher = sink.open(store);
        try {
            marker.complete(publisher.marker().orElse(""));
            while (true) {
                Publication next = publications.take();
                publisher.publish(OutboxBatches.read(next.batches()), next.marker());
                hasPublished = true;
                requests.send(request -> request.setPublished(true));
            }
        } finally {
            close(publisher);
        }
    }

    private static void close(TransactionalSink.Publisher publisher) {
        Thread.interrupted();
        try {
            publisher.close();
        } catch (Exception ignored) {
            // The next publisher fences this one, and its marker settles all that matters.
        }
    }
}

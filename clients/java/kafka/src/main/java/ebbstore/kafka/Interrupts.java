package ebbstore.kafka;

/** Kafka's clients fail to close in good order on a thread that was interrupted. */
final class Interrupts {
    private Interrupts() {}

    static void deferDuring(Runnable closing) {
        boolean wasInterrupted = Thread.interrupted();
        try {
            closing.run();
        } finally {
            if (wasInterrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}

/** Runs a job as a Kafka consumer group. Start with {@link ebbstore.kafka.GroupWorker}. */
package ebbstore.kafka;

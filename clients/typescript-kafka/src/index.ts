export { KafkaError, type KafkaReason } from './errors.js';
export type { ExactlyOnceSink } from './exactly-once.js';
export { createGroupWorker, type GroupWorker } from './group.js';
export type { GroupOptions, PartitionEvent } from './options.js';
export { ID_HEADER } from './producer.js';
export type { KafkaRecord } from './reading.js';
export { type KafkaSink, kafkaSink } from './sink.js';
export type { KafkaMessage, KafkaSinkOptions, UndeliverableMessage } from './sink-options.js';
export { type KafkaSourceOptions, kafkaSource } from './source.js';

export { KafkaError, type KafkaReason } from './errors.js';
export { createGroupWorker, type GroupWorker } from './group.js';
export type { GroupOptions, PartitionEvent } from './options.js';
export { ID_HEADER, type KafkaMessage, type KafkaSink, type KafkaSinkOptions, kafkaSink } from './sink.js';
export { type KafkaRecord, type KafkaSourceOptions, kafkaSource } from './source.js';

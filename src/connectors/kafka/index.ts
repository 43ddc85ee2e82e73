export { debeziumSource } from './debezium/source.js';
export type { DebeziumChange, DebeziumColumnsOptions, DebeziumOptions } from './debezium/types.js';
export type { KafkaSchema, SchemaRegistry } from './registry/types.js';
export { kafkaSink } from './sink/sink.js';
export { kafkaSource } from './source/source.js';
export type {
  KafkaColumnsOptions,
  KafkaConnection,
  KafkaHeader,
  KafkaRecord,
  KafkaSinkOptions,
  KafkaSourceOptions,
} from './types.js';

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

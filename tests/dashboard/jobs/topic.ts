import { job } from 'millrace';
import { kafkaSource } from 'millrace/kafka';
import { nowhere } from './sales-log.js';

export default job(import.meta.url, (flow, { brokers }: { root: string; brokers: string }) => {
  flow.from('topic', kafkaSource({ brokers, topic: 't' })).to('out', nowhere);
});

/** Reads orders from topics, and adds up their ids or writes them to another topic exactly once. */
import { job, type Sink } from 'millrace';
import { kafkaSink, kafkaSource } from 'millrace/kafka';
import type { Order } from './orders.js';

export interface KafkaParams {
  readonly brokers: string;
  readonly topics: readonly string[];
  readonly messages: number;
  readonly mode: 'read' | 'copy';
}

/** Fails the job unless it is given each order once. It needs a job with one worker. */
function checking(count: number): Sink<number> {
  return {
    guarantee: 'at-least-once',
    open() {
      let sum = 0;
      return {
        write(ids) {
          for (const id of ids) sum += id + 1;
        },
        close() {
          if (sum !== (count * (count + 1)) / 2) throw new Error('The job read other orders than were written.');
        },
      };
    },
  };
}

export default job(import.meta.url, (flow, { brokers, topics, messages, mode }: KafkaParams) => {
  const orders = flow
    .from('orders', kafkaSource<Order>({ brokers, topic: topics, follow: false }))
    .map(({ value }) => value!);
  if (mode === 'read') orders.map(({ id }) => id).to('check', checking(messages));
  else orders.to('out', kafkaSink({ brokers, topic: 'out', transactionalIdPrefix: 'copy', key: ({ shop }) => shop }));
});

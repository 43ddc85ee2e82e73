/** Reads orders from a topic, and adds up their ids or writes them to another topic exactly once. */
import { job, type Sink } from 'millrace';
import { kafkaSink, kafkaSource } from 'millrace/kafka';
import { DISTINCT_ORDERS, type Order } from './orders.js';

export interface KafkaParams {
  readonly brokers: string;
  readonly messages: number;
  readonly mode: 'read' | 'copy';
}

/** Fails the job unless it is given the ids of the topic's orders. It needs a job with one worker. */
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
          if (sum !== (count * (DISTINCT_ORDERS + 1)) / 2)
            throw new Error('The job read other orders than were written.');
        },
      };
    },
  };
}

export default job(import.meta.url, (flow, { brokers, messages, mode }: KafkaParams) => {
  const orders = flow
    .from('orders', kafkaSource<Order>({ brokers, topic: 'in', follow: false }))
    .map(({ value }) => value!);
  if (mode === 'read') orders.map(({ id }) => id).to('check', checking(messages));
  else orders.to('out', kafkaSink({ brokers, topic: 'out', transactionalIdPrefix: 'copy', key: ({ shop }) => shop }));
});

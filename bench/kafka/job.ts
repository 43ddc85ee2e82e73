/** Reads orders from topics, or makes them and writes them to one exactly once. */
import { job, type Sink, type Source } from 'millrace';
import { kafkaSink, kafkaSource } from 'millrace/kafka';
import { type Order, orderOf } from './orders.js';

export interface KafkaParams {
  readonly brokers: string;
  readonly topics: readonly string[];
  readonly messages: number;
  readonly mode: 'read' | 'write';
}

const ORDERS_PER_READ = 500;

function orders(count: number): Source<Order, number> {
  return {
    splits: () => ['orders'],
    *read(_split, from = 0) {
      for (let first = from; first < count; first += ORDERS_PER_READ) {
        const records: Order[] = [];
        for (let id = first; id < Math.min(first + ORDERS_PER_READ, count); id++) records.push(orderOf(id));
        yield { records, position: first + records.length };
      }
    },
  };
}

/** Fails the job unless it is given each order once. It needs a job with one worker. */
function checking(count: number): Sink<{ value: Order | null }> {
  return {
    guarantee: 'at-least-once',
    open() {
      let sum = 0;
      return {
        write(messages) {
          for (const { value } of messages) sum += value!.id + 1;
        },
        close() {
          if (sum !== (count * (count + 1)) / 2) throw new Error('The job read other orders than were written.');
        },
      };
    },
  };
}

export default job(import.meta.url, (flow, { brokers, topics, messages, mode }: KafkaParams) => {
  if (mode === 'read') {
    flow.from('orders', kafkaSource<Order>({ brokers, topic: topics, follow: false })).to('check', checking(messages));
  } else {
    const topic = topics[0]!;
    flow
      .from('orders', orders(messages))
      .to('out', kafkaSink({ brokers, topic, transactionalIdPrefix: topic, key: (order: Order) => order.shop }));
  }
});

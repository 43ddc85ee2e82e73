/** Compiled, never run. */
import { job, type Stream } from 'millrace';
import { debeziumSource, type KafkaConnection, type KafkaRecord, kafkaSink, kafkaSource } from 'millrace/kafka';

type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;
type Of<S> = S extends Stream<infer T> ? T : never;
type Order = { id: string; amount: number };

const cluster: KafkaConnection = {
  brokers: ['a:9092'],
  tls: true,
  sasl: { mechanism: 'OAUTHBEARER', token: async () => '' },
};
const topic = { ...cluster, topic: 't' };
const exact = { ...topic, transactionalIdPrefix: 'p' };

job('x', (flow) => {
  const unknown = flow.from('unknown', kafkaSource(topic));
  const orders = flow.from('orders', kafkaSource<Order>({ ...topic, from: { time: 0 } }), { time: (r) => r.time });
  const coded = flow.from(
    'coded',
    kafkaSource({ ...topic, decode: (b) => b.toString(), decodeKey: (b) => b.readInt32BE() }),
  );
  true satisfies Same<Of<typeof unknown>, KafkaRecord<unknown, string>>;
  true satisfies Same<Of<typeof orders>['value'], Order | null>;
  true satisfies Same<Of<typeof coded>, KafkaRecord<string, number>>;

  orders.to('copy', kafkaSink({ ...exact, key: (r) => r.key, value: (r) => r.value, headers: (r) => r.headers }));
  orders.to('ids', kafkaSink({ ...exact, value: (r) => r.value, encode: (order) => order.id }));
  orders.to('whole', kafkaSink({ ...topic, guarantee: 'at-least-once', encode: (r) => r.topic }));

  const registry = { url: 'https://registry' };
  const binary = flow.from('binary', kafkaSource<Order>({ ...topic, keyFormat: 'bytes' }));
  const declared = flow.from('declared', kafkaSource({ ...topic, keyFormat: 'bytes', columns: { n: 'int' } }));
  const keyed = flow.from('keyed', kafkaSource<Order, { id: string }>({ ...topic, registry, keyFormat: 'registry' }));
  const changes = flow.from('changes', debeziumSource({ ...topic, columns: { id: 'int', note: 'string?' } }));
  true satisfies Same<Of<typeof binary>, KafkaRecord<Order, Uint8Array>>;
  true satisfies Same<Of<typeof declared>, KafkaRecord<{ n: number }, Uint8Array>>;
  true satisfies Same<Of<typeof changes>['note' | '_kind'], string | null>;
  keyed.to('avro', kafkaSink({ ...exact, registry, keySchema: {}, key: (r) => r.key, value: (r) => r.value }));
  flow
    .from('typed', debeziumSource<Order>({ ...topic, logicalTypes: { amount: 'Decimal(2)' } }))
    .keyBy('id')
    .latest('rows');

  // @ts-expect-error: bytes are no string
  kafkaSource<Order, string>({ ...topic, keyFormat: 'bytes' });
  // @ts-expect-error: not a logical type
  debeziumSource({ ...topic, logicalTypes: { at: 'Instant' } });
  // @ts-expect-error: a tombstone has no value
  orders.map((r) => r.value.amount);
  // @ts-expect-error: a key is text or bytes
  coded.to('numbers', kafkaSink({ ...exact, key: (r) => r.key }));
  // @ts-expect-error: no such field
  orders.to('typo', kafkaSink({ ...exact, time: (r) => r.timestamp }));
  // @ts-expect-error: exactly-once needs a prefix
  orders.to('bare', kafkaSink(topic));
  // @ts-expect-error: at-least-once has no transactions
  orders.to('both', kafkaSink({ ...exact, guarantee: 'at-least-once' }));
  // @ts-expect-error: not a start position
  kafkaSource({ ...topic, from: 'newest' });
  kafkaSource<{ id: bigint | number }>({ ...topic, largeIntegers: 'bigint' });
  // @ts-expect-error: not a type for an integer
  kafkaSource({ ...topic, largeIntegers: 'float' });
  // @ts-expect-error: PLAIN needs a password
  kafkaSource({ ...topic, sasl: { mechanism: 'PLAIN', username: 'u' } });
});

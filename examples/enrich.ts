import { job } from 'millrace';
import { kafkaSource } from 'millrace/kafka';
import { paimon } from 'millrace/paimon';
import { postgresSource } from 'millrace/postgres';

const orders = kafkaSource<{ order: string; customer: number; cents: number }>({
  brokers: process.env.KAFKA_BROKERS ?? 'localhost:9092',
  topic: process.env.ORDERS_TOPIC ?? 'orders',
});

const customers = postgresSource({
  url: process.env.DATABASE_URL ?? 'postgres://localhost/shop',
  table: 'customers',
  columns: { id: 'int', name: 'string', tier: 'string' },
  follow: true,
  slot: 'enrich_customers',
});

const enriched = paimon('warehouse/orders', {
  columns: { order: 'string', customer: 'int', cents: 'int', name: 'string?', tier: 'string?' },
  key: ['order'],
});

export default job(import.meta.url, (flow) => {
  // With `bootstrap`, no order is read until the copy has caught up with the database.
  const copy = flow.from('customers', customers, { bootstrap: true }).keyBy('id').latest('copy');

  flow
    .from('orders', orders)
    .flatMap(({ value }) => (value === null ? [] : [value]))
    .keyBy('customer')
    .lookup('enrich', copy, ({ order, customer, cents }, [found]) => {
      return { order, customer, cents, name: found?.name ?? null, tier: found?.tier ?? null };
    })
    .to('enriched', enriched.sink());
});

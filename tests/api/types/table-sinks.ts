/** Compiled, never run. */
import { files, job, jsonl, stdout } from 'millrace';
import { kafkaSink } from 'millrace/kafka';
import { paimon } from 'millrace/paimon';
import { redis } from 'millrace/redis';

const url = 'redis://cache';
const topic = { brokers: 'kafka:9092', topic: 'shops', transactionalIdPrefix: 'shops' };
const columns = { shop: 'string', cents: 'int', _partial: 'string?' } as const;

job('x', (flow) => {
  const orders = flow.from('orders', jsonl<{ shop: string; cents: number; _partial?: string[] }>('f'));
  const table = orders.keyBy('shop').latest('latest');
  table.to('a', redis({ url, prefix: 'shop:' }));
  table.to('b', redis({ url, prefix: 'shop:', value: (row) => row.cents.toFixed() }));
  table.to('c', redis({ url, key: (row) => row.shop }));
  table.to('d', redis({ url, key: (row) => row.shop, value: (row) => row._kind }));
  table.to('e', kafkaSink(topic));
  table.to('f', kafkaSink({ ...topic, key: (row) => row.shop, value: (row) => row.cents, encode: (n) => n.toFixed() }));
  table.to('g', paimon('t', { columns, key: ['shop'] }).sink());
  table.to('h', paimon('t').sink());
  table.to('i', files('out', { format: 'csv', columns: { ...columns, _kind: 'string' } }));
  table.to('j', files('out'));
  table.to('k', stdout());

  // @ts-expect-error: a stream has no key or value of its own
  orders.to('l', redis({ url, prefix: 'shop:' }));
  // @ts-expect-error: a row has no such field
  table.to('m', redis({ url, prefix: 'shop:', value: (row) => row.price }));
  // @ts-expect-error: the cents are a number
  table.to('n', paimon('t', { columns: { shop: 'string', cents: 'string' }, key: ['shop'] }).sink());
});

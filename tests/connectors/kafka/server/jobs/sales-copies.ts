import { job } from 'millrace';
import { kafkaSink } from 'millrace/kafka';
import { salesTable } from '../../../copied-table.js';

export default job(import.meta.url, (flow, params: { root: string; brokers: string; rows: string; units: string }) => {
  const { root, brokers, rows, units } = params;
  const sales = salesTable(flow, root);
  sales.to('rows', kafkaSink({ brokers, topic: rows, transactionalIdPrefix: rows }));
  sales.to(
    'units',
    kafkaSink({ brokers, topic: units, guarantee: 'at-least-once', key: (row) => row.shop, value: (row) => row.units }),
  );
});

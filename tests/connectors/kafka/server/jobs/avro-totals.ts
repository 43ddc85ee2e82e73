import { job, stdout, sum } from 'millrace';
import { kafkaSink, kafkaSource } from 'millrace/kafka';

const { BROKERS: brokers = '', REGISTRY: url = '', INPUT = '', OUTPUT = '' } = process.env;

export default job(import.meta.url, (flow) => {
  flow
    .from('in', kafkaSource<number>({ brokers, topic: INPUT, follow: false }))
    .map(({ key, value }) => ({ key: key!, value: value! }))
    .keyBy('key')
    .aggregate('totals', { total: sum('value') })
    .to(
      'out',
      kafkaSink({
        ...{ brokers, topic: OUTPUT, transactionalIdPrefix: OUTPUT, registry: { url } },
        keySchema: { avro: 'int' },
        key: ({ key }) => key.charCodeAt(7) & 255,
        schema: { avro: { type: 'record', name: 'Total', fields: [{ name: 'total', type: 'long' }] } },
        value: ({ total }) => ({ total }),
      }),
    );
  flow.rejects.map(({ message }) => ({ message })).to('rejects', stdout());
});

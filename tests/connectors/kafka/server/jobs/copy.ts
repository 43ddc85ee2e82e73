import { job } from 'millrace';
import { kafkaSink, kafkaSource } from 'millrace/kafka';

const { BROKERS: brokers = '', INPUT = '', OUTPUT = '' } = process.env;

export default job(import.meta.url, (flow) => {
  flow
    .from('in', kafkaSource<number>({ brokers, topic: INPUT, follow: false, group: INPUT }))
    .to(
      'out',
      kafkaSink({ brokers, topic: OUTPUT, transactionalIdPrefix: OUTPUT, key: (r) => r.key, value: (r) => r.value }),
    );
  flow.rejects
    .map(({ position }) => position)
    .to('rejects', kafkaSink({ brokers, topic: `${OUTPUT}-rejects`, guarantee: 'at-least-once' }));
});

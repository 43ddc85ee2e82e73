import { job } from 'millrace';
import { kafkaSink } from 'millrace/kafka';
import { latestEvents } from '../../../services/jobs/events.js';

const { BROKERS: brokers = '', OUTPUT: topic = '', MILLRACE_KAFKA_BROKER } = process.env;

export default job(import.meta.url, (flow) => {
  // The mock keeps no marker of a transaction, which a restart needs.
  const guarantee = MILLRACE_KAFKA_BROKER ? { transactionalIdPrefix: topic } : { guarantee: 'at-least-once' as const };
  latestEvents(flow).to('out', kafkaSink({ brokers, topic, ...guarantee }));
});

import { job, stdout } from 'millrace';
import { kafkaSource } from 'millrace/kafka';

export default job(import.meta.url, (flow) =>
  flow
    .from('in', kafkaSource<string>({ brokers: process.env.BROKERS ?? '', topic: 't', from: 'latest' }))
    .map(({ value }) => value)
    .to('out', stdout()),
);

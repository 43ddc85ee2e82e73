/** Writes `events` to one topic, and meanwhile copies that topic to a second, so that kills hit a source as well. */
import { job } from 'millrace';
import { kafkaSink, kafkaSource } from 'millrace/kafka';
import { type Event, events } from '../../../services/jobs/events.js';

const { BROKERS: brokers = '', FIRST = '', SECOND = '', IS_LAST_RUN } = process.env;
const sinkTo = (topic: string) =>
  kafkaSink<Event>({ brokers, topic, transactionalIdPrefix: FIRST, key: (event) => `${event.key}` });

export default job(import.meta.url, (flow) => {
  flow.from('events', events).to('first', sinkTo(FIRST));
  const live = kafkaSource<Event>({ brokers, topic: FIRST, group: FIRST });
  // The last run has to end, so there each partition stops once it has caught up.
  const ending: typeof live = {
    ...live,
    splits: (_, known) => known,
    async *read(split, from, context) {
      for await (const read of live.read(split, from, context)) {
        yield read;
        if (read.pending === 0) return;
      }
    },
  };
  flow
    .from('copies', IS_LAST_RUN ? ending : live)
    .map(({ value }) => value!)
    .to('second', sinkTo(SECOND));
});

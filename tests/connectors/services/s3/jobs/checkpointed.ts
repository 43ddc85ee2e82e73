/** Commits each key's running total to files. */
import { count, files, job, sum } from 'millrace';
import { events } from '../../jobs/events.js';

export default job(import.meta.url, (flow) => {
  flow
    .from('events', events)
    .keyBy('key')
    .aggregate('totals', { total: sum('value'), n: count() })
    .changes()
    .map(({ key, after }) => ({ key, total: after!.total }))
    .to('out', files('out'));
});

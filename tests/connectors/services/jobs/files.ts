/** Writes the events in every format at once. */
import { files, job } from 'millrace';
import { events } from './events.js';

const columns = { id: 'int', key: 'int', value: 'int', text: 'string' } as const;

export default job(import.meta.url, (flow) => {
  const rows = flow.from('events', events).map((event) => ({ ...event, shard: event.key % 2 }));
  rows.to('plain', files('plain'));
  rows.to('jsonl', files('jsonl', { partitionBy: ['shard'] }));
  rows.to('csv', files('csv', { format: 'csv', columns, rollEvery: '60ms', rollSize: '32KB' }));
  rows.to('parquet', files('parquet', { format: 'parquet', columns, partitionBy: ['shard'], rollEvery: '100ms' }));
  rows.to('hourly', files('hourly', { format: 'parquet', columns, compression: 'snappy', rollEvery: '1h' }));
});

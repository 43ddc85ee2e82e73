import { job, jsonl, max, stdout, sum, tumbling } from 'millrace';

export default job(import.meta.url, (flow) => {
  const orders = flow.from('in', jsonl('in.jsonl'), { time: 'at' }).keyBy('shop');
  const columns = { plural: sum('cent'), other: max('price'), rare: sum('tip'), right: sum('cents') };
  orders.window(tumbling('1d')).aggregate('days', columns).to('a', stdout());
  orders.aggregate('totals', columns).finalRows().to('b', stdout());
});

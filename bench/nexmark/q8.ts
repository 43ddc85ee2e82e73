/** New users: people who open an auction in the 10 s window in which they join. The original has 12 hours. */
import { job, tumbling } from 'millrace';
import type { Params } from '../harness.js';
import { publish, site } from './site.js';

export default job(import.meta.url, (flow, params: Params) => {
  const { people, auctions } = site(flow, params);
  const sellers = auctions()
    .map(({ seller }) => ({ seller }))
    .keyBy('seller');
  const newSellers = people()
    .map(({ id, name }) => ({ id, name }))
    .keyBy('id')
    .coGroup('new-sellers', sellers, tumbling('10s'), (joined, opened, { start }) =>
      [...opened].length === 0 ? [] : [...joined].map(({ id, name }) => ({ id, name, start })),
    );
  return publish(newSellers, params);
});

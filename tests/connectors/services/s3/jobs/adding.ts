/** Adds to a table until it is stopped, with its own upkeep beside it. */
import { job } from 'millrace';
import { entries } from '../../../paimon/jobs/killed-input.js';
import { type Place, tablesAt } from './tables.js';

export default job(import.meta.url, (flow, { place }: { place: Place }) => {
  flow
    .from(
      'entries',
      entries(() => Infinity),
    )
    .map(({ key, value }) => ({ key, n: 1, total: value }))
    .to('sums', tablesAt(place).sums.sink());
});

/** Follows one table, and looks each change's key up in another. */
import { job } from 'millrace';
import { capture } from '../../../../harness/feed.js';
import { type Place, tablesAt } from './tables.js';

export default job(import.meta.url, (flow, { root, place }: { root: string; place: Place }) => {
  const { sums, kept } = tablesAt(place);
  const found = flow
    .from('changes', sums.source({ follow: true }))
    .keyBy('key')
    .lookup('found', kept, (change, rows) => ({ ...change, found: [...rows] }));
  capture(found, root, 'out');
});

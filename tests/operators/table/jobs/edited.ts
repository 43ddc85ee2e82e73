/** Tables, distinct counts and `first`, as they were or with one edit. */
import { approxDistinct, bitmapDistinct, count, distinct, job, max, sum, tumbling } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export type Visit = { page: string; user: number; at: number };

/** The edits that are refused, each with the step that it changes. */
export const EDITS = {
  spreadBy: 'visits',
  key: 'visits',
  sequence: 'visits',
  order: 'visits',
  aggregate: 'totals',
  "a table's sketch error": 'totals',
  "a bitmap's width": 'totals',
  "a group's key": 'pages',
  'window with distinct': 'users',
  'distinct made approximate': 'users',
  'window with distinct removed': 'users',
  "a window's sketch error": 'about',
  'Bloom size': 'new',
  'Bloom filter removed': 'new',
} as const;

export interface Params {
  edit?: keyof typeof EDITS | "a group's aggregate" | "a group's field" | 'distinct renamed';
}

export default job(import.meta.url, (flow, { root, edit }: Params & { root: string }) => {
  const source = flow.from('source', feed<Visit>(root), { time: 'at' });
  const visits = source.keyBy('page', edit === 'key' ? 'at' : 'user').latest('visits', {
    spreadBy: edit === 'spreadBy' ? 2 : 1,
    order: edit === 'order' ? 'event' : 'arrival',
    ...(edit === 'sequence' && { sequence: 'at' }),
  });
  const groups = visits.groupBy(edit === "a group's key" ? 'user' : 'page').aggregate('pages', {
    n: edit === "a group's aggregate" ? max('user') : count(),
    last: max(edit === "a group's field" ? 'user' : 'at'),
  });

  // It has no state, so it needs no leave to follow its table's key and `spreadBy`.
  const known = source.keyBy('page', edit === 'key' ? 'at' : 'user').lookup('known', visits, () => true);

  const pages = source.keyBy('page');
  pages.aggregate('totals', {
    n: edit === 'aggregate' ? sum('user') : count(),
    about: approxDistinct('user', { error: edit === "a table's sketch error" ? 0.1 : 0.01 }),
    ids: edit === "a bitmap's width" ? bitmapDistinct('user', { bits: 64 }) : bitmapDistinct('user'),
  });
  const about = approxDistinct<Visit>('user', { error: edit === "a window's sketch error" ? 0.1 : 0.01 });
  const estimates = pages.window(tumbling('1h')).aggregate('about', { about });
  const bloom = { expected: edit === 'Bloom size' ? 2000 : 1000, error: 0.01 };
  const firsts = pages.window(tumbling('1h')).first('new', edit === 'Bloom filter removed' ? {} : { bloom });
  capture(known.union(estimates).union(firsts), root, 'others');

  const users = pages.window(tumbling('1h'), { lateness: edit === 'window with distinct' ? '1s' : '0ms' });
  const counted = edit === 'distinct made approximate' ? approxDistinct<Visit>('user') : distinct<Visit>('user');
  const columns = { [edit === 'distinct renamed' ? 'people' : 'users']: counted, times: distinct<Visit>('at') };
  capture(
    edit === 'window with distinct removed' ? source.filter(() => false) : users.aggregate('users', columns),
    root,
    'out',
  );
  return { groups };
});

/** A job whose every row depends on all that came before it, in order. `../model.ts` says what it must commit. */
import { count, csv, type Emit, job, listState, mapState, sliding, sum, timer, valueState } from 'millrace';
import { CSV_FILE } from '../input.js';
import {
  closesAccount,
  digestIn,
  digestOf,
  MARKS,
  RECENT_IDS,
  REGIONS,
  SHOPS,
  SLIDE_MS,
  trailOf,
  VISIT_GAP_MS,
  WINDOW_MS,
} from '../rules.js';
import { generated, rationed, sinkOf } from './connectors.js';

export default job(import.meta.url, (flow) => {
  const file = csv(CSV_FILE, { id: 'int', account: 'string', value: 'int', at: 'time:ms' });
  // Eight reads of a generated split span as much time as one block of the file.
  const entries = flow
    .from('generated', rationed(generated, 8), { time: 'at' })
    .union(flow.from('file', rationed(file, 1), { time: 'at' }))
    .keyBy('account')
    .process('ledger', {
      state: {
        trail: valueState<string>(),
        recent: listState<number>({ max: RECENT_IDS }),
        marks: mapState<number, number>(),
      },
      onRecord({ id, value }, { state }, emit: Emit<{ id: number; digest: number; shop: number; region: number }>) {
        const { trail, recent, marks } = state;
        const marked = Array.from(marks, ([, markedBy]) => markedBy);
        const digest = digestOf([digestIn(trail.get()), ...recent.items, ...marked, value]);
        emit({ id, digest, shop: digest % SHOPS, region: digest % REGIONS });
        if (closesAccount(value)) {
          for (const slot of [trail, recent, marks]) slot.clear();
          return;
        }
        trail.set(trailOf(digest));
        recent.push(id);
        if (marks.has(value % MARKS)) marks.delete(value % MARKS);
        else marks.set(value % MARKS, id);
      },
    });
  entries.map(({ id, digest }) => ({ id, digest })).to('entries', sinkOf('entries'));

  entries
    .keyBy('shop')
    .process('visit', {
      order: 'event',
      state: { digest: valueState<number>(), end: timer<'end'>() },
      onRecord({ digest }, { state, time }, _emit: Emit<object>) {
        state.digest.set(digestOf([state.digest.get() ?? 0, digest]));
        state.end.set(time + VISIT_GAP_MS, 'end');
      },
      onTimer({ at }, { key, state }, emit) {
        emit({ shop: key.shop, end: at, digest: state.digest.get() });
        state.digest.clear();
      },
    })
    .to('visits', sinkOf('visits'));

  entries
    .keyBy('region')
    .window(sliding(`${WINDOW_MS}ms`, { every: `${SLIDE_MS}ms` }))
    .aggregate('window', { entries: count(), total: sum('digest') })
    .map(({ region, start, entries, total }) => ({ region, start, entries, total }))
    .to('windows', sinkOf('windows'));

  flow.rejects.map(({ reason, position }) => ({ reason, position })).to('rejects', sinkOf('rejects'));
});

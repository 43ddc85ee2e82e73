/** Reads `rounds` records for each of `keys` keys, and then waits. `edit` stands for a change to its code. */
import { once } from 'node:events';
import { count, countWindow, distinct, job, type Source, tumbling, valueState } from 'millrace';

export type Params = { keys: number; rounds: number; edit?: 'fits' | 'misfits' };
type Hit = { id: number; kind: string; round: number; at: number };

const BATCH = 500;

function hits({ keys, rounds }: Params): Source<Hit, number> {
  return {
    splits: () => ['only'],
    async *read(_split, from, { signal }) {
      for (let at = from ?? 0; at < keys * rounds; at += BATCH) {
        const records = Array.from({ length: Math.min(BATCH, keys * rounds - at) }, (_, i) => {
          const id = (at + i) % keys;
          return { id, kind: id % 2 ? 'odd\u001b[2J' : 'even', round: Math.floor((at + i) / keys), at: 0 };
        });
        yield { records, position: at + records.length };
      }
      if (!signal.aborted) await once(signal, 'abort');
    },
  };
}

export default job(import.meta.url, (flow, params: Params) => {
  const { edit } = params;
  const all = flow.from('hits', hits(params), { time: 'at' });
  const few = all.filter(({ id }) => id < 4);
  const counter = (id: string, version: number) =>
    all.keyBy('id').process(id, {
      state: {
        n: valueState<number>(version ? { version, migrate: Number } : {}),
        ...(edit && { added: valueState({ ttl: '1h' }) }),
      },
      onRecord: (_, { state }) => state.n.set((state.n.get() ?? 0) + 1),
    });
  counter('first', edit ? 1 : 0)
    .union(counter(edit === 'misfits' ? 'renamed' : 'second', 0))
    .union(
      few
        .keyBy('kind')
        .window(tumbling(edit === 'misfits' ? '2h' : '1h'))
        .aggregate('hourly', { rounds: distinct('round'), ids: distinct('id') }),
    )
    .union(few.keyBy('kind').window(countWindow(100)).aggregate('hundreds', { n: count() }))
    .to('out', { guarantee: 'at-least-once', open: () => ({ write() {} }) });
  const table = few.keyBy('id', 'round').latest('table');
  return { groups: table.groupBy('kind').aggregate('groups', { rows: count() }) };
});

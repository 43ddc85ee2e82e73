/** Two tables, with a group and a join that are built from them. */
import { count, job, max, sum, top } from 'millrace';
import { paimon } from 'millrace/paimon';
import { feed } from '../../../harness/feed.js';

export type Write = { user: string; city: string; cents: number };

export interface Params {
  readonly edit?: 'no readers' | 'gains' | 'migrated' | 'renamed' | 'kept' | 'kept gains';
}

export default job(import.meta.url, (flow, { root, edit }: Params & { root: string }) => {
  const idOf = (id: string): string => {
    if (edit !== 'renamed') return id;
    flow.rename(id, `new ${id}`);
    return `new ${id}`;
  };
  const writes = flow.from('writes', feed<Write>(root)).keyBy('user');
  const columns = { user: 'string', cents: 'int', largest: 'int?' } as const;
  const spent = writes.aggregate(
    idOf('spent'),
    { ...(edit?.endsWith('gains') && { largest: max<Write>('cents') }), cents: sum('cents') },
    edit?.startsWith('kept') ? { keptIn: paimon(`${root}/spent`, { columns, key: ['user'] }) } : {},
  );
  if (edit?.startsWith('kept')) return { spent };
  const migrate = (old: unknown): Write => ({ ...(old as Write), city: (old as Write).city.toUpperCase() });
  const homes = writes.latest(idOf('homes'), edit === 'migrated' ? { version: 1, migrate } : {});
  if (edit === 'no readers') return { spent, homes };

  const joined = spent.join(idOf('joined'), homes, { on: { user: 'user' } }, (row, { city }) => ({ ...row, city }));
  const cities = joined.groupBy('city').aggregate(idOf('cities'), { cents: sum('cents'), best: top(1, 'cents') });
  const residents = homes.groupBy('city').aggregate(idOf('residents'), { users: count() });
  const sizes = spent.groupBy({ isLarge: ({ cents }) => cents >= 10 }).aggregate(idOf('sizes'), { users: count() });
  return { joined, cities, residents, sizes };
});

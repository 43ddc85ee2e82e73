/** The steps of a job that reads one file, and writes its totals or its rows. */
import { type BlockSource, count, type Flow, files, sum, tumbling } from 'millrace';
import { type FileJob, SHAPES } from './shapes.js';

export type Params = Omit<FileJob, 'name'> & { readonly input: string; readonly out: string };

/** All that the totals need. */
const SALE = { at: 'time', shop: 'string', cents: 'int' } as const;

export type Sale = { at: number; shop: string; cents: number };

/** Only the totals look into rows, so the other jobs' columns pass for theirs. */
export function columnsOf({ shape, to }: Params): typeof SALE {
  const all = Object.entries(SHAPES[shape].columns).map(([name, [type]]) => [name, type]);
  return to === 'totals' ? SALE : Object.fromEntries(all);
}

export function addSteps(flow: Flow, source: BlockSource<Sale>, params: Params): void {
  const { to, out } = params;
  if (to === 'totals') {
    flow
      .from('orders', source, { time: 'at' })
      .keyBy('shop')
      .window(tumbling('1m'))
      .aggregate('totals', { orders: count(), cents: sum('cents') })
      .to('out', files(out));
  } else {
    flow
      .from('orders', source)
      .to('out', to === 'jsonl' ? files(out) : files(out, { format: to, columns: columnsOf(params) }));
  }
}

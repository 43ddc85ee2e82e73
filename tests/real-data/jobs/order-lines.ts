/** The source of the jobs that tests/real-data/kills.ts runs. */
import { statSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { type BlockSource, csv, type Flow, files } from 'millrace';
import { POLL_MS } from '../../harness/feed.js';

export interface Params {
  file: string;
  /** This run waits for ever once it has read this share of the file, so no machine can finish before the kill. */
  share: number;
}

const COLUMNS = {
  invoice: 'string',
  stock_code: 'string',
  quantity: 'int',
  ts: 'time',
  unit_price: 'float',
  customer_id: 'int?',
  country: 'string',
} as const;
/** Spreads a run over several checkpoints, so that the kill finds work after the last of them. */
const BLOCK_MS = 20;

export function throttled<T>(source: BlockSource<T>, { file, share }: Params): BlockSource<T> {
  const forbiddenBytes = statSync(file).size * (1 - share);
  return {
    ...source,
    async *read(split, from, context) {
      for await (const read of source.read(split, from, context)) {
        await setTimeout(BLOCK_MS);
        while (read.pending! < forbiddenBytes) await setTimeout(POLL_MS, undefined, { signal: context.signal });
        yield read;
      }
    },
  };
}

/** The lines that have a customer. The folder `read` gets a row for every line, to show how far a commit has got. */
export function orderLines(flow: Flow, params: Params) {
  const lines = flow.from('lines', throttled(csv(params.file, COLUMNS), params), { time: 'ts' });
  lines.map(() => 0).to('read', files('read'));
  return lines.flatMap(({ customer_id: customer, stock_code: product, unit_price, ts: at, ...line }) =>
    // Prices have up to three decimals, and sums of whole numbers are exact.
    customer === null ? [] : [{ ...line, customer, product, at, mills: line.quantity * Math.round(unit_price * 1000) }],
  );
}

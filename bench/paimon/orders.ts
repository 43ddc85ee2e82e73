/** The table that both benchmarks fill. */
import { job } from 'millrace';
import { type PaimonRow, paimon } from 'millrace/paimon';
import { BASE, draw, hash, mix } from '../events.js';
import { generated, type Params } from '../harness.js';

const columns = { id: 'int', buyer: 'int', cents: 'int', channel: 'string', at: 'time' } as const;
const CHANNELS = Array.from({ length: 64 }, (_, n) => `channel-${n}`);

export type Order = PaimonRow<typeof columns>;

export const ordersAt = (path: string) => paimon(path, { columns, key: ['id'] });

/** Ids are distinct and in no order, so every file overlaps every other. */
export function order(i: number): Order {
  return {
    id: mix(i),
    buyer: draw(i, 1, 1e6),
    cents: draw(i, 2, 1e5),
    channel: CHANNELS[draw(i, 3, 64)]!,
    at: BASE + i,
  };
}

export function digestOf({ id, buyer, cents, channel, at }: Order): number {
  return hash(id, buyer, cents + channel.length, at - BASE);
}

export default job(import.meta.url, (flow, params: Params) => {
  flow.from('orders', generated(params, order)).to('table', ordersAt(params.input).sink());
});

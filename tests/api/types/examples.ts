/** Compiled, never run. */
import { start } from 'millrace';
import { simulate } from 'millrace/testing';
import clicks from '../../../examples/clicks.js';
import lastOrder from '../../../examples/last-order.js';
import uv from '../../../examples/monthly-uv.js';
import gmv from '../../../examples/n-day-gmv.js';

type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;

const row = simulate(lastOrder, { now: 0 }).ports.lastOrder.get({ buyer: 'b', seller: 's' });
true satisfies Same<typeof row, { buyer: string; seller: string; lastPaidAt: number | null } | undefined>;

const answers = simulate(gmv, { now: 0, params: { days: 7, redisUrl: '' } }).ports.gmv.take();
true satisfies Same<typeof answers, { buyer: string; totals: Map<string, { orders: number; cents: number }> }[]>;

const month = await (await start(uv)).ports.live.get({ site: 's', month: '2026-01' });
type Counts = { exact: number; compact: number; estimate: number };
true satisfies Same<Pick<NonNullable<typeof month>, keyof Counts>, Counts>;

// @ts-expect-error params are required
await start(gmv, { dir: 'd' });
// @ts-expect-error wrong record pushed
(await start(clicks, { dir: 'd' })).ports.clicks.push({ page: 1, at: 0 });

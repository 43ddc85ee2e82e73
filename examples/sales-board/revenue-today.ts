import { calendar, cumulative, job, stdout, sum } from 'millrace';
import { type Lines, orderLines } from './order-lines.js';

const TODAY = cumulative(calendar('day', 'UTC'), { every: '10m' });

export const revenueToday = (lines: Lines) => lines.window(TODAY).aggregate('today', { revenue: sum('amount') });

export default job(import.meta.url, (flow) => revenueToday(orderLines(flow)).to('screen', stdout()));

import { job, stdout, sum, top } from 'millrace';
import { type Lines, orderLines } from './order-lines.js';

export const topProducts = (lines: Lines) =>
  lines
    .keyBy('stock_code', 'country')
    .aggregate('products', { revenue: sum('amount') })
    .groupBy('country')
    .aggregate('countries', { best: top(10, 'revenue') });

export default job(import.meta.url, (flow) => topProducts(orderLines(flow)).finalRows().to('screen', stdout()));

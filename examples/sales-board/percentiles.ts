import { job, percentile, stdout, tumbling } from 'millrace';
import { type Lines, orderLines } from './order-lines.js';

export const percentiles = (lines: Lines) =>
  lines
    .filter((line) => line.quantity > 0)
    .window(tumbling('1h'))
    .aggregate('hours', { amounts: percentile('amount', [0.5, 0.95, 0.99]) })
    .map(({ start, amounts: [p50, p95, p99] }) => ({ start, p50, p95, p99 }));

export default job(import.meta.url, (flow) => percentiles(orderLines(flow)).to('screen', stdout()));

import { count, distinct, job, min, present, stdout, tumbling } from 'millrace';
import { type Lines, orderLines } from './order-lines.js';

const reached = (least: number) => count<{ orders: number }>({ where: ({ orders }) => orders >= least });
export const funnel = (lines: Lines) =>
  lines
    .filter(present('customer_id'))
    .filter((line) => line.quantity > 0)
    .keyBy('customer_id')
    .aggregate('customers', { orderedAt: min('ts'), orders: distinct('invoice') })
    .window(tumbling('1h'), { time: 'orderedAt' })
    .aggregate('funnel', { ordered: count(), returned: reached(2), regular: reached(5) });

export default job(import.meta.url, (flow) => funnel(orderLines(flow)).finalRows().to('screen', stdout()));

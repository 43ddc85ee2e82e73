/** The four jobs of examples/sales-board, over one source. */
import { files, job } from 'millrace';
import { funnel } from '../../../examples/sales-board/funnel.js';
import { orderFile, orderLines } from '../../../examples/sales-board/order-lines.js';
import { percentiles } from '../../../examples/sales-board/percentiles.js';
import { revenueToday } from '../../../examples/sales-board/revenue-today.js';
import { topProducts } from '../../../examples/sales-board/top-products.js';
import { type Params, throttled } from './order-lines.js';

export default job(import.meta.url, (flow, params: Params) => {
  const lines = orderLines(flow, throttled(orderFile(params.file), params));
  lines.map(() => 0).to('read', files('read'));
  topProducts(lines).finalRows().to('top-rows', files('top'));
  percentiles(lines).to('percentile-rows', files('percentiles'));
  revenueToday(lines).to('revenue-rows', files('revenue'));
  funnel(lines).finalRows().to('funnel-rows', files('funnel'));
});

import { approxDistinct, bitmapDistinct, calendar, distinct, files, job } from 'millrace';
import { orderLines, type Params } from './order-lines.js';

const MONTH = calendar('month', 'UTC');

export default job(import.meta.url, (flow, params: Params) => {
  const lines = orderLines(flow, params);
  const columns = () => ({
    exact: distinct<{ customer: number }>('customer'),
    compact: bitmapDistinct<{ customer: number }>('customer'),
    estimate: approxDistinct<{ customer: number }>('customer'),
    // A month has too few customers for the default to be anything but exact.
    rough: approxDistinct<{ customer: number }>('customer', { error: 0.1 }),
  });
  const all = lines.window(MONTH).aggregate('all', columns());
  const byCountry = lines.keyBy('country').window(MONTH).aggregate('by-country', columns());
  byCountry.union(all.map((row) => ({ ...row, country: null }))).to('months', files('months'));
});

/** The text of job modules that several tests run. */

/** Prints the lines of standard input. */
export const ECHO = `
import { job, jsonl, stdout } from 'millrace';
export default job(import.meta.url, (flow) => flow.from('in', jsonl('-')).to('out', stdout()));
`;

/** Prints its params. */
export const PARAMS = `
import { job, stdout } from 'millrace';
export default job(import.meta.url, (flow, params) => {
  flow.from('in', { splits: () => ['only'], read: () => [{ records: [params], position: 1 }] }).to('out', stdout());
});
`;

/** Prints `{ n }` for each n below the param `total`, and reaches the end of its input only if `ends`. */
export const COUNTER = `
import { once } from 'node:events';
import { job, stdout } from 'millrace';
export default job(import.meta.url, (flow, { total, ends = true }) => {
  async function* read(_split, from = 0, { signal }) {
    for (let first = from; first < total; first += 100) {
      yield { records: Array.from({ length: 100 }, (_, i) => ({ n: first + i })), position: first + 100 };
    }
    if (!ends) await once(signal, 'abort').then(() => signal.throwIfAborted());
  }
  flow.from('in', { splits: () => ['only'], read }).to('out', stdout());
});
`;

/** Sums by shop and minute, from CSV on standard input. The param `unit` is the type of the time column. */
export const WINDOWS = `
import { csv, job, stdout, sum, tumbling } from 'millrace';
export default job(import.meta.url, (flow, { unit = 'time' }) => {
  flow
    .from('in', csv('-', { shop: 'string', cents: 'int', at: unit }), { time: 'at' })
    .keyBy('shop')
    .window(tumbling('1m'))
    .aggregate('per-minute', { cents: sum('cents') })
    .map(({ shop, cents }) => ({ shop, cents }))
    .to('out', stdout());
});
`;

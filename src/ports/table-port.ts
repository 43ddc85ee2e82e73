import { setImmediate } from 'node:timers/promises';
import { checkOptions } from '../base/check.js';
import { recordsIn } from '../contracts/internal/host.js';
import { partitionOf } from '../data/stored/key.js';
import { isHostLogged, type OperatorStep, originsOf } from '../plan/logical.js';
import { Prefixes } from '../plan/prefixes.js';
import { END_OF_ORDER } from '../state/spill/store-order.js';
import type { Queries } from './queries.js';
import type { ReadOptions, Receipt, TablePort } from './types.js';

export interface TableAccess {
  readonly workers: number;
  readonly queries: Queries;
  epochOf(receipt: Receipt): number;
}

export function tablePortOf(step: OperatorStep, { workers, queries, epochOf }: TableAccess): TablePort<unknown, []> {
  const prefixes = new Prefixes(step);
  const isFed = [...originsOf(step)].some((origin) => isHostLogged(origin) || origin.kind === 'rejects');

  /** Checks the arguments, and returns the first query and the workers to put it to. */
  const prepare = (method: 'get' | 'scan', given: unknown, options: ReadOptions) => {
    checkOptions(method, options, ['after', 'signal']);
    const { key, values } = prefixes.of(given, method === 'get' ? 'key' : 'prefix');
    const epoch = options.after === undefined ? 1 : epochOf(options.after);
    const prefix = Object.fromEntries(values.map((value, i) => [step.key[i], value]));
    return {
      query: { table: step.id, prefix, from: 0, epoch: isFed ? epoch : 0 },
      owners: key === undefined ? [...Array(workers).keys()] : [partitionOf(key.hash, workers)],
    };
  };

  return {
    async get(key, options = {}) {
      const { query, owners } = prepare('get', key, options);
      const [part] = (await queries.ask(owners[0]!, query, options.signal)).parts;
      return part && recordsIn(part)[0];
    },
    async *scan(prefix = {}, options = {}) {
      const { query, owners } = prepare('scan', prefix, options);
      for (const worker of owners) {
        for (let from = 0; from < END_OF_ORDER; ) {
          const { parts, next } = await queries.ask(worker, { ...query, from }, options.signal);
          for (const part of parts) {
            yield* recordsIn(part);
            await setImmediate();
          }
          from = next;
        }
      }
    },
  };
}

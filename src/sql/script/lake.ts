/** Parquet and Paimon, whose libraries a script loads only if it uses one of them. */
import type { parquetSource } from '../../connectors/parquet/source.js';
import type { Place } from '../errors.js';
import { Wanted } from './facts.js';
import type plainJob from './job.js';
import type * as paimonTables from './tables/paimon.js';

export interface Lake extends Pick<typeof paimonTables, 'findPaimonTable' | 'isTableOption' | 'PaimonConnector'> {
  readonly parquetSource: typeof parquetSource;
  /** The script's job, in a module that has each worker load the same. */
  readonly job: typeof plainJob;
}

let loaded: Lake | undefined;

export function provideLake(lake: Lake): void {
  loaded = lake;
}

export function loadedLake(): Lake | undefined {
  return loaded;
}

/** The first call must come while the script's facts are being learnt, which can wait for an import. */
export function lakeFor(at: Place): Lake {
  if (loaded !== undefined) return loaded;
  throw new Wanted('lake', at, () => import('./lake-job.js').then(() => true));
}

import { Declaration } from '../../connectors/paimon/declaration.js';
import type { Table } from '../../connectors/paimon/table.js';
import { IMPATIENT } from '../../objects/s3/settings.js';
import type { Pair } from '../arguments.js';

/** What every table command takes. */
export interface TableFlags {
  readonly option?: readonly Pair[];
  readonly json?: boolean;
}

/** Of two values for one name, the later wins. */
export function optionsOf({ option = [] }: TableFlags): Record<string, string> {
  return Object.fromEntries(option);
}

/** Opens the table for what its public handle does not tell: the schema, the snapshots and the files. */
export async function openTable(dir: string, flags: TableFlags, signal?: AbortSignal): Promise<Table> {
  return (await new Declaration(dir, { options: optionsOf(flags), s3: IMPATIENT }).open(signal)).table;
}

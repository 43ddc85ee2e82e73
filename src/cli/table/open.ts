import { Declaration } from '../../connectors/paimon/declaration.js';
import type { Table } from '../../connectors/paimon/table.js';
import { optionsOf, type TableFlags } from './arguments.js';

/** For what the public handle does not tell: the schema, the snapshots and the files. */
export async function openTable(dir: string, flags: TableFlags, signal?: AbortSignal): Promise<Table> {
  return (await new Declaration(dir, { options: optionsOf(flags) }).open(signal)).table;
}

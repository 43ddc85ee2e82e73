/** Reads each table once, with all that its queries need and no more. */
import type { Flow } from '../../api/stream.js';
import { quote } from '../../base/generate.js';
import type { PushedFilter, ReadRequest } from '../contracts.js';
import type { ScanUse } from '../plan/needs.js';
import type { Scan } from '../plan/relations.js';
import { converterTo } from '../values.js';
import { fieldIn, getterOf, type Read } from './layout.js';
import type { Records } from './steps.js';

/** Tests that pass the values which are in their form already, and spare them the call of a converter. */
const IS_IN_FORM: Readonly<Record<string, (value: string) => string>> = {
  STRING: (value) => `typeof ${value} === 'string'`,
  DOUBLE: (value) => `typeof ${value} === 'number'`,
  BIGINT: (value) => `Number.isSafeInteger(${value})`,
  TIMESTAMP: (value) => `Number.isFinite(${value})`,
};

export function readOfScan({ table }: Scan): Read {
  return (row, { name, type }, code) => {
    const field =
      name in Object.prototype
        ? `(Object.hasOwn(${row}, ${quote(name)}) ? ${fieldIn(row, name)} : null)`
        : fieldIn(row, name);
    if (!table.isForeign) return `(${field} ?? null)`;
    const convert = code.bind(converterTo(type, `The field ${name}`));
    const [test, value] = [IS_IN_FORM[type.kind], code.local()];
    return test === undefined
      ? `${convert}(${field})`
      : `(${test(`(${value} = ${field})`)} ? ${value} : ${convert}(${value}))`;
  };
}

const optionsText = ({ options }: Scan): string => JSON.stringify(options.map(({ key, value }) => [key, value]));

/** What one read of a table is asked for, on behalf of all these uses of it. */
export function requestOf(uses: readonly ScanUse[]): Omit<ReadRequest, 'flow' | 'id'> {
  const columns = new Map(uses.flatMap((use) => use.columns.map(({ name, type }) => [name, { name, type }])));
  const isSame = (a: PushedFilter, b: PushedFilter): boolean =>
    a.column === b.column && a.operator === b.operator && a.value === b.value;
  const timed = uses.find(({ isTimed }) => isTimed)?.scan;
  return {
    columns: [...columns.values()].filter(({ name }) => name !== '_kind' || uses[0]!.scan.table.mode !== 'upsert'),
    filters: uses[0]!.filters.filter((filter) =>
      uses.every(({ filters }) => filters.some((own) => isSame(own, filter))),
    ),
    time: timed && { of: getterOf(timed.time!.value, readOfScan(timed)), disorderMs: timed.time!.disorderMs },
    isBootstrap: uses.every(({ isLookedUp }) => isLookedUp),
    options: uses[0]!.scan.options,
  };
}

/** A source's id is its table's name, so that it keeps its position when the queries change. */
export function sourcesOf(
  flow: Flow,
  queries: readonly { id: string; scans: readonly ScanUse[] }[],
): (scan: Scan) => Records {
  const uses = queries.flatMap(({ id, scans }) => scans.map((use) => ({ ...use, query: id })));
  const streams = new Map<Scan, Records>();
  const counts = new Map<string, number>();
  for (const { scan, query } of uses) {
    if (streams.has(scan)) continue;
    const sharing = uses.filter((use) => use.scan.table === scan.table && optionsText(use.scan) === optionsText(scan));
    const name =
      scan.table.isForeign || scan.table.columns.length === 0 ? `${query}.${scan.table.name}` : scan.table.name;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    const stream = scan.table.read({
      flow,
      id: counts.get(name) === 1 ? name : `${name}-${counts.get(name)}`,
      ...requestOf(sharing),
    });
    for (const use of sharing) streams.set(use.scan, stream);
  }
  return (scan) => streams.get(scan)!;
}

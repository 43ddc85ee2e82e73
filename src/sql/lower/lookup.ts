/** Lowers FOR SYSTEM_TIME AS OF to the engine's `lookup`: in event order in a table of versions, or in rows as they are now. */
import { accumulatorOf } from '../aggregates/accumulators.js';
import type { ServedTable } from '../contracts.js';
import { apply, type Expr } from '../expressions/expr.js';
import { askedTableOf, type JoinMethod, type KeyPair } from '../plan/join-method.js';
import { type AggregateCall, type Join, peel, type Stateless } from '../plan/relations.js';
import { traitsOf } from '../plan/traits.js';
import { NULL, type Row } from '../types.js';
import { foldOf } from './aggregate.js';
import { type Pairing, pairingOf } from './join.js';
import type { NullTag } from './keys.js';
import { Layout, objectOf, projectionOf, type Read } from './layout.js';
import type { Lowering, Rows } from './lowering.js';
import { readOfScan } from './sources.js';
import { type AnyTable, groupsOfUpdates, keyed, through } from './steps.js';

/** A table, and the right side's rows for one of its own. */
type Target = ({ readonly table: AnyTable } | ServedTable) & { readonly rowsOf: (found: Row) => readonly Row[] };

const SERVED_CALLS = { size: 256, concurrency: 4, timeout: '1d' } as const;

export function lowerLookup(join: Join, method: JoinMethod, lowering: Lowering): Rows {
  const asked = askedTableOf(join);
  const { keys, rest } = asked?.terms ?? method;
  const pairing = pairingOf(join, rest, lowering);
  const { matches, pair } = pairing;
  const layout = pairing.sides[0];
  const values = keys.map(({ left }) => left);
  // Another's table has its keys as they are.
  const key = asked ? values.map((value) => layout.addAs('key', value)) : layout.addKey(values, tagsOf(keys, 'left'));
  const records = lowering.project(join.left, layout.fields, { time: join.asOf });
  const { rowsOf, ...target } = asked
    ? askedTarget(join, pairing)
    : method.kind === 'temporal'
      ? versionsTarget(join, method, pairing, lowering)
      : currentTarget(join, keys, pairing, lowering);
  const joined = (left: Row, found: Iterable<Row>): Row[] => {
    const results: Row[] = [];
    for (const own of found)
      for (const right of rowsOf(own)) if (matches?.(left, right) !== false) results.push(pair(left, right));
    if (results.length === 0 && join.type === 'LEFT') results.push(pair(left, undefined));
    return results;
  };
  const id = lowering.idFor('lookup');
  const flattened = (results: typeof records): typeof records => through(results, 'flatMap', id, (rows: Row[]) => rows);
  if ('find' in target) {
    const ask = async (left: Row): Promise<Row[]> => {
      const found = await target.find(key.map((name) => left[name]));
      return joined(left, found === undefined ? [] : [found]);
    };
    const results = records.mapAsyncBatch(id, (rows) => Promise.all(rows.map(ask)), SERVED_CALLS);
    return { stream: flattened(results as unknown as typeof records), read: pairing.result.read };
  }
  const hasKey = (row: Row): boolean => key.every((name) => row[name] !== null);
  const askers = keyed(asked ? through(records, 'filter', id, hasKey) : records, key);
  const lookUp = askers.lookup.bind(askers) as (
    id: string,
    table: unknown,
    fn: typeof joined,
    options: object,
  ) => typeof records;
  const stream = flattened(lookUp(id, target.table, joined, method.kind === 'temporal' ? { order: 'event' } : {}));
  const keyless = (row: Row): Row[] => (hasKey(row) ? [] : [pair(row, undefined)]);
  return {
    stream: asked && join.type === 'LEFT' ? stream.union(through(records, 'flatMap', id, keyless)) : stream,
    read: pairing.result.read,
  };
}

const tagsOf = (keys: readonly KeyPair[], side: NullTag): NullTag[] =>
  keys.map(({ isNullSafe }) => (isNullSafe ? '' : side));

function rowsThrough(chain: readonly Stateless[], read: Read, { sides }: Pairing): Target['rowsOf'] {
  const projection = projectionOf(chain, read, sides[1].fields);
  return (found) => {
    const result = projection.apply(found);
    return (projection.isMany ? result : result === undefined ? [] : [result]) as Row[];
  };
}

function askedTarget(join: Join, pairing: Pairing): Target {
  const { scan } = askedTableOf(join)!;
  const { chain, base } = peel(join.right);
  const rowsOf = rowsThrough(
    [...(base.kind === 'upsert' ? peel(base.input).chain : []), ...chain],
    readOfScan(scan),
    pairing,
  );
  const external = scan.table.external!();
  if ('find' in external) return { ...external, rowsOf };
  const { table, toRow } = external;
  return { table: table as unknown as AnyTable, rowsOf: (found) => rowsOf(toRow(found)) };
}

function versionsTarget(
  join: Join,
  { keys, versions }: JoinMethod & { kind: 'temporal' },
  pairing: Pairing,
  lowering: Lowering,
): Target {
  const { input, time, isDeletion } = versions!;
  const { chain, base } = peel(join.right);
  const layout = new Layout(base === input ? lowering.needs.of(base) : lowering.carried(base, input));
  const key = layout.addKey(keys.map(({ right }) => right));
  const deletion = isDeletion && layout.addAs('is deletion', isDeletion);
  const table = keyed(lowering.project(input, layout.fields, { time }), key).latest(lowering.idFor('versions'), {
    order: 'event',
    spreadBy: key.length,
    deleteIf: deletion === undefined ? undefined : (row) => row[deletion] === true,
  });
  const read: Read = (row, column, code) =>
    base.kind === 'rank' && column.id === base.column.id ? '1' : layout.read(row, column, code);
  return { table, rowsOf: rowsThrough(chain, read, pairing) };
}

/** Keeps the right side in a table that has a list of rows for each key. */
function currentTarget(join: Join, keys: readonly KeyPair[], { sides }: Pairing, lowering: Lowering): Target {
  const { fields } = sides[1];
  const layout = new Layout();
  const key = layout.addKey(
    keys.map(({ right }) => right),
    tagsOf(keys, 'right'),
  );
  const value: Expr = apply(
    'ROW',
    fields.map((field) => field.value),
    NULL,
    (values) => objectOf(fields.map(({ name }, i) => [name, values[i]!])),
  );
  const list = accumulatorOf({ name: 'ARRAY_AGG', value, column: { type: NULL } } as AggregateCall, 'any');
  const aggregates = { rows: foldOf(`rows ${sides[1]}`, layout.addAs('row', value), list) };
  const [records, id] = [lowering.project(join.right, layout.fields), lowering.idFor('rows')];
  const table = traitsOf(join.right).isChanging
    ? groupsOfUpdates(records, id, key, aggregates)
    : keyed(records, key).aggregate(id, aggregates, { spreadBy: key.length });
  return { table, rowsOf: ({ rows }) => rows as Row[] };
}

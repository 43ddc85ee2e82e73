/** Reads a table's rows in the order of its key, so that a read can go on after any row. */
import type { Read } from '../../../contracts/connector.js';
import { quoted } from '../../sql/database.js';
import { type Connection, literal, withoutTimeLimits } from '../connection.js';
import { POSITION_VERSION, type Position } from '../stored/position.js';
import type { Cell } from '../types.js';
import { Inflow } from './inflow.js';
import { namesIn, readingSettings, type SourceTable, valuesOf } from './table.js';
import { type Field, Gathered, RowReader } from './values.js';

const ESCAPES: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

export class Scan {
  private constructor(
    private readonly connection: Connection,
    private readonly table: SourceTable,
  ) {}

  /** Fixes the moment whose rows are read: that of the exported `snapshot`, or else now. */
  static async open(connection: Connection, table: SourceTable, snapshot?: string): Promise<Scan> {
    // The log knows no row security, so a table that is followed must not be filtered by it.
    const imported = snapshot && `SET TRANSACTION SNAPSHOT ${literal(snapshot)}; SET LOCAL row_security = off;`;
    const rewritten = await connection.cells(`
      BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ${imported ?? ''} ${readingSettings(table)}
      ${withoutTimeLimits('transaction')}
      SELECT FROM ${table.name} LIMIT 0;
      SELECT oid FROM pg_class WHERE oid = ANY ('{${table.leaves.map(({ oid }) => oid)}}')
        AND relfilenode <> 0 AND relfilenode IS DISTINCT FROM pg_relation_filenode(oid)`);
    // A table that was rewritten between the snapshot and the lock looks empty. This error is retried.
    if (rewritten.length > 0) throw new Error(`${table.name} was rewritten as the read began`);
    return new Scan(connection, table);
  }

  /** Reads the rows after `lastKey`. The last read has the `lastKey` null. */
  async *read(
    fields: readonly Field[],
    lastKey: readonly string[] | undefined,
    log: Position['log'],
  ): AsyncGenerator<Read<unknown, Position>> {
    const { table } = this;
    const names = fields.map(({ name }) => name);
    const columns = [...names, ...table.key.filter((name) => !names.includes(name))];
    const isKeyed = table.key.length > 0;
    const keyAt = isKeyed ? table.key.map((name) => columns.indexOf(name)) : [names.length, names.length + 1];
    const query = isKeyed ? inKeyOrder(table, columns, lastKey) : inHashOrder(table, columns, lastKey);
    const rows = new Inflow(this.connection, `COPY (${query}) TO STDOUT`, decodeLine);
    const reader = new RowReader(fields, columns, log !== null);
    const position = { version: POSITION_VERSION, key: table.key, log };
    for (let batch = await rows.take(); batch.length > 0; batch = await rows.take()) {
      const gathered = new Gathered(table.name);
      for (const cells of batch) gathered.add(reader, cells, '+I');
      yield { ...gathered, position: { ...position, lastKey: keyAt.map((i) => batch.at(-1)![i]!) }, pending: 1 };
    }
    this.connection.close();
    yield { records: [], position: { ...position, lastKey: null }, pending: Number(log !== null) };
  }
}

function inKeyOrder(table: SourceTable, columns: readonly string[], lastKey: readonly string[] | undefined): string {
  const key = namesIn('own', table.key);
  const rest = lastKey ? `WHERE (${key}) > ${valuesOf(table, table.key, (i) => literal(lastKey[i]!))}` : '';
  return `SELECT ${namesIn('own', columns)} FROM ${table.name} AS own ${rest} ORDER BY ${key}`;
}

/** Without a key, a row is known by its hash and by its number among the rows that are equal to it. */
function inHashOrder(table: SourceTable, columns: readonly string[], lastKey: readonly string[] | undefined): string {
  const cells = columns.map((name, i) => `own.${quoted(name)} AS cell${i}`);
  const hashed = `SELECT ${[...cells, 'sha256(textsend(ROW(own.*)::text)) AS hash']} FROM ${table.name} AS own`;
  const rest = lastKey ? `WHERE (hash, copy) > (${literal(lastKey[0]!)}::bytea, ${literal(lastKey[1]!)}::int8)` : '';
  return `SELECT * FROM (
    SELECT *, row_number() OVER (PARTITION BY hash) AS copy FROM (${hashed}) AS hashed
  ) AS numbered ${rest} ORDER BY hash, copy`;
}

/** A row in the text format of `COPY`. */
function decodeLine(bytes: Buffer): Cell[] {
  const line = bytes.toString('utf8', 0, bytes.length - 1);
  const cells = line.split('\t');
  return line.includes('\\') ? cells.map(unescaped) : cells;
}

function unescaped(cell: string): Cell {
  return cell === '\\N' ? null : cell.replace(/\\(.)/gs, (_, letter: string) => ESCAPES[letter] ?? letter);
}

/** Reads a PostgreSQL source through its contract, as the engine does, and holds its changes to a table's rules. */
import type { Source } from 'millrace';
import { onTestFinished } from 'vitest';
import type { Position } from '../../../src/connectors/postgres/stored/position.js';
import type { Read, Undecodable } from '../../../src/contracts/connector.js';
import { context } from '../drive.js';
import type { PostgresServer } from './postgres-server.js';

export type Row = Record<string, unknown>;

export class Reader {
  readonly records: Row[] = [];
  readonly rejects: Undecodable[] = [];
  private readonly abort = new AbortController();
  private readonly reads: AsyncIterator<Read<Row, Position>>;

  constructor(
    readonly source: Source<unknown>,
    public position?: Position,
  ) {
    const own = context({ signal: this.abort.signal });
    const [name] = source.splits(own, []) as string[];
    source.reconcile!([{ name: name!, position, isDone: false }], { ...own, isFinished: false });
    this.reads = (source.read(name!, position, own) as AsyncIterable<Read<Row, Position>>)[Symbol.asyncIterator]();
    onTestFinished(() => this.close());
  }

  /** Resolves with false at the end. */
  async step(): Promise<boolean> {
    const { done, value } = await this.reads.next();
    if (done) return false;
    this.records.push(...value.records);
    this.rejects.push(...(value.rejects ?? []));
    this.position = structuredClone(value.position);
    return true;
  }

  async toEnd(): Promise<Row[]> {
    while (await this.step());
    return this.records;
  }

  /** Reads all that the server has committed, and resolves with the records that were new. */
  async catchUp(server: PostgresServer): Promise<Row[]> {
    const known = this.records.length;
    const end = BigInt((await server.psql("SELECT pg_current_wal_flush_lsn() - '0/0'")).trim());
    while (this.position?.lastKey !== null || this.position.log!.lsn < end) await this.step();
    return this.records.slice(known);
  }

  /** As a complete checkpoint does. */
  commit(): void {
    this.source.committed!('', this.position);
  }

  close(): void {
    this.abort.abort();
  }
}

/** Throws for a row that is inserted twice, or that is updated or deleted while it is not there. */
export function applied(changes: readonly Row[], key: string = 'id'): Map<unknown, Row> {
  const rows = new Map<unknown, Row>();
  for (const { _kind, ...row } of changes) {
    if (rows.has(row[key]) === (_kind === '+I')) throw new Error(`${_kind} is out of turn for ${row[key]}`);
    if (_kind === '-D') rows.delete(row[key]);
    else rows.set(row[key], row);
  }
  return rows;
}

/** SQL for text that does not compress, and so is stored apart from its row. */
export const largeText = (seed: string): string =>
  `(SELECT string_agg(md5(${seed} || '-' || n), '') FROM generate_series(1, 100) AS n)`;

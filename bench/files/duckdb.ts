/** DuckDB makes the inputs of the file benchmarks, runs the same jobs, and compares the results. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { type FileJob, type Format, SHAPES, THREADS } from './shapes.js';

const SQL_TYPES = { int: 'bigint', float: 'double', string: 'varchar', boolean: 'boolean', time: 'timestamp' };
const TOTALS = { shop: 'varchar', start: 'bigint', end: 'bigint', orders: 'bigint', cents: 'bigint' };

type Types = Readonly<Record<string, string>>;

const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** JSON has no type for times, so there they are milliseconds. */
function typesOf(shape: FileJob['shape'], format: Format): Types {
  const typeOf = (type: keyof typeof SQL_TYPES): string =>
    SQL_TYPES[type === 'time' && format === 'jsonl' ? 'int' : type];
  return Object.fromEntries(Object.entries(SHAPES[shape].columns).map(([name, [type]]) => [name, typeOf(type)]));
}

function scan(path: string, format: Format, types: Types): string {
  if (format === 'parquet') return `read_parquet(${literal(path)})`;
  const columns = `columns = {${Object.entries(types).map(([name, type]) => `'${name}': '${type}'`)}}`;
  return format === 'csv'
    ? `read_csv(${literal(path)}, header = true, auto_detect = false, ${columns})`
    : `read_json(${literal(path)}, format = 'newline_delimited', ${columns})`;
}

export class DuckDb {
  private constructor(
    private readonly connection: DuckDBConnection,
    private readonly folder: string,
  ) {}

  /** It keeps the inputs in `folder`. */
  static async open(folder: string): Promise<DuckDb> {
    const settings = { autoinstall_known_extensions: 'false', threads: String(THREADS), temp_directory: folder };
    const connection = await (await DuckDBInstance.create(':memory:', settings)).connect();
    await connection.run("set TimeZone = 'UTC'");
    return new DuckDb(connection, folder);
  }

  /** Writes the job's input with DuckDB's default options, unless an earlier job had the same. */
  async inputOf({ shape, from }: FileJob, rows: number): Promise<string> {
    const path = join(this.folder, `${shape}.${from}`);
    const columns = Object.entries(SHAPES[shape].columns).map(
      ([name, [type, sql]]) => `${type === 'time' && from === 'jsonl' ? `epoch_ms(${sql})` : sql} as "${name}"`,
    );
    if (!existsSync(path)) await this.copy(`select ${columns} from range(${rows}) numbers(i)`, path, from);
    return path;
  }

  /** Runs the job, and writes one file in `out`. */
  run({ shape, from, to }: FileJob, input: string, out: string): Promise<void> {
    const rows = `from ${scan(input, from, typesOf(shape, from))}`;
    if (to !== 'totals') return this.copy(rows, join(out, `all.${to}`), to);
    const start = `${from === 'jsonl' ? '"at"' : 'epoch_ms("at")'} // 60000 * 60000`;
    const totals = `select shop, ${start} as start, start + 60000 as "end", count(*) as orders, sum(cents) as cents`;
    return this.copy(`${totals} ${rows} group by shop, start`, join(out, 'all.jsonl'), 'jsonl');
  }

  /** The number of rows in the folder's files and the sum of their hashes, which no order of rows changes. */
  async digestOf({ shape, to }: FileJob, out: string): Promise<string> {
    const [format, types] = to === 'totals' ? (['jsonl', TOTALS] as const) : [to, typesOf(shape, to)];
    const cells = Object.entries(types).map(([name, type]) =>
      type === 'timestamp' ? `epoch_ms("${name}")` : `"${name}"`,
    );
    const sql = `select count(*), sum(hash(${cells})) from ${scan(join(out, `*.${format}`), format, types)}`;
    return (await this.connection.runAndReadAll(sql)).getRows()[0]!.join(' rows, whose hashes add up to ');
  }

  private async copy(query: string, path: string, format: Format): Promise<void> {
    await this.connection.run(`copy (${query}) to ${literal(path)} (format ${format === 'jsonl' ? 'json' : format})`);
  }
}

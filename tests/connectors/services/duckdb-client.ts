import { DuckDBInstance } from '@duckdb/node-api';

export type Query = <Row = Record<string, unknown>>(sql: string) => Promise<Row[]>;

/** Holds the file in this process, as any other user of it would. */
export async function holding<T>(path: string, work: (query: Query) => Promise<T>): Promise<T> {
  const instance = await DuckDBInstance.create(path, { autoinstall_known_extensions: 'false', threads: '1' });
  const connection = await instance.connect();
  try {
    return await work(async (sql) => (await connection.runAndReadAll(sql)).getRowObjectsJson() as never);
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

export function rowsIn<Row = Record<string, unknown>>(path: string, sql: string): Promise<Row[]> {
  return holding(path, (query) => query<Row>(sql));
}

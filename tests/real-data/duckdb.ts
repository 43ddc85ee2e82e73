import { DuckDBInstance } from '@duckdb/node-api';

export async function askDuckDb<Row>(sql: string, params: Record<string, string>): Promise<Row[]> {
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  try {
    return (await connection.runAndReadAll(sql, params)).getRowObjects() as Row[];
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

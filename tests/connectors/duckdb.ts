/** DuckDB, as an independent reader and writer of files. */
import { DuckDBInstance } from '@duckdb/node-api';

const connecting = DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false', threads: '1' }).then(
  async (instance) => {
    const connection = await instance.connect();
    await connection.run("set TimeZone = 'UTC'");
    return connection;
  },
);

export async function query(sql: string): Promise<Record<string, unknown>[]> {
  return (await (await connecting).runAndReadAll(sql)).getRowObjectsJS();
}

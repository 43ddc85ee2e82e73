// Prints each site's visitors by month. It can run while the job does.
import { setTimeout } from 'node:timers/promises';
import { DuckDBInstance } from '@duckdb/node-api';

const MONTHLY = `
  SELECT site, strftime(seen_at AT TIME ZONE 'Asia/Shanghai', '%Y-%m') AS month,
         count(DISTINCT visitor)::INTEGER AS visitors
  FROM visits GROUP BY ALL ORDER BY ALL`;

/** The job holds the file while it commits. */
async function open(triesLeft: number): Promise<DuckDBInstance> {
  try {
    return await DuckDBInstance.create('visits.duckdb', { access_mode: 'READ_ONLY' });
  } catch (error) {
    if (triesLeft === 0 || !String(error).includes('Could not set lock')) throw error;
    await setTimeout(50);
    return open(triesLeft - 1);
  }
}

const database = await open(200);
const connection = await database.connect();
for (const row of (await connection.runAndReadAll(MONTHLY)).getRowObjectsJson()) console.log(JSON.stringify(row));
// The job's next commit waits for this.
connection.closeSync();
database.closeSync();

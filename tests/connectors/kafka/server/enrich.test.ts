/** The example that enriches a topic from a PostgreSQL table, and keeps the result in Paimon. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { Child, folderWith, MAIN, ROOT, rows } from '../../../harness/child.js';
import { PostgresServer } from '../../services/postgres-server.js';
import { brokers, newTopic, produce, useBroker } from './broker.js';

const server = new PostgresServer();
useBroker();
beforeAll(() => server.createForFollowing());
afterAll(() => server.remove());

test('each order has its customer as the table then had it, while the job runs and after a kill', async () => {
  await server.psql(/```sql\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/examples/enrich.md'), 'utf8'))![1]!);
  const [cwd, topic] = [folderWith(), await newTopic()];
  const env = { DATABASE_URL: server.url, KAFKA_BROKERS: brokers, ORDERS_TOPIC: topic };
  const millrace = (...args: string[]) => new Child(cwd, [process.execPath, MAIN, ...args], env);
  const launch = (workers: string) =>
    millrace('run', join(ROOT, 'examples/enrich.ts'), '--dir', 'state', '--checkpoint', '50ms', '--workers', workers);
  const order = (id: string, customer: number) =>
    produce(topic, 0, [JSON.stringify({ order: id, customer, cents: 5 })]);
  const within = (job: Child, check: () => Promise<void>) =>
    Promise.race([job.succeeded(), vi.waitFor(check, { timeout: 60_000, interval: 200 })]);
  const shows = (job: Child, expected: string[]) =>
    within(job, async () => {
      const found = rows<Record<string, unknown>>(
        (await millrace('table', 'show', 'warehouse/orders', '--json').succeeded()).stdout,
      );
      expect(found.map((row) => `${row.order} ${row.name} ${row.tier}`).sort()).toEqual(expected);
    });

  await order('a', 1);
  const first = launch('1');
  await shows(first, ['a Ann basic']);

  const end = await server.psql([
    "UPDATE customers SET tier = 'gold' WHERE id = 1",
    'SELECT pg_current_wal_flush_lsn()',
  ]);
  const isCheckpointed = `SELECT confirmed_flush_lsn >= '${end.trim()}' FROM pg_replication_slots`;
  await within(first, async () => expect(await server.psql(isCheckpointed)).toBe('t\n'));
  await order('b', 1);
  await shows(first, ['a Ann basic', 'b Ann gold']);

  await first.crash();
  await server.psql("DELETE FROM customers WHERE id = 2; INSERT INTO customers VALUES (3, 'Cy', 'basic')");
  await order('c', 2);
  await order('d', 3);
  await shows(launch('2'), ['a Ann basic', 'b Ann gold', 'c null null', 'd Cy basic']);
});

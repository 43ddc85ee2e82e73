/** Kafka's outage is in the `kafka` suite, whose client needs a later Node. */
import { expect, onTestFinished, test } from 'vitest';
import { HOST } from '../connectors/services/ports.js';
import { PASSWORD as POSTGRES_PASSWORD, PostgresServer } from '../connectors/services/postgres-server.js';
import { PASSWORD as REDIS_PASSWORD, RedisServer } from '../connectors/services/redis-server.js';
import { Host } from '../ports/support.js';
import services from './jobs/services.js';
import { watchOutage } from './outage.js';
import { PATIENT, useBrowser } from './tab.js';

useBrowser();

test('an outage of PostgreSQL is shown without its password, and clears', async () => {
  const server = new PostgresServer();
  await server.create();
  onTestFinished(() => server.remove());
  await server.psql('CREATE TABLE sales (shop text)');
  const app = await new Host(services).start({ checkpoint: '200ms' }, { url: server.url });
  const text = await watchOutage(app, {
    name: `PostgreSQL at ${HOST}:${server.port}`,
    begin: () => server.stop().then(() => app.ports.sales.push({ shop: 'north' })),
    end: () => server.start(),
  });
  for (const secret of [POSTGRES_PASSWORD, encodeURIComponent(POSTGRES_PASSWORD)]) expect(text).not.toContain(secret);
  await expect.poll(() => server.rows('SELECT shop FROM sales'), PATIENT).toEqual([{ shop: 'north' }]);
});

test('an outage of Redis is shown without its password, and clears', async () => {
  const server = new RedisServer();
  await server.start();
  let isDown = false;
  onTestFinished(async () => {
    if (isDown) await server.start();
    await server.dispose();
  });
  const app = await new Host(services).start({ checkpoint: '200ms' }, { url: server.url });
  const text = await watchOutage(app, {
    name: `Redis at redis://${new URL(server.url).host}`,
    async begin() {
      await server.kill();
      isDown = true;
      await app.ports.sales.push({ shop: 'north' });
    },
    async end() {
      await server.start();
      isDown = false;
    },
  });
  for (const secret of [REDIS_PASSWORD, encodeURIComponent(REDIS_PASSWORD)]) expect(text).not.toContain(secret);
  await expect.poll(() => server.cli('GET', 'north'), PATIENT).toBe('sold');
});

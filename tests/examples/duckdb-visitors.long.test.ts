import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { Child, folderWith, ROOT, rows, run } from '../harness/child.js';
import { seeded } from '../runtime/jobs-on-threads/model.js';

const TSX = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;
const HOUR_MS = 3_600_000;

test('the report on the cleaned visits equals a plain loop', async () => {
  const random = seeded(11);
  const visits = Array.from({ length: 3000 }, () => ({
    site: ['shop', ' Shop', 'blog'][random(3)]!,
    user: random(20) === 0 ? ' ' : `u${random(900)}${' '.repeat(random(2))}`,
    agent: ['Firefox', 'Safari', 'SearchBot'][random(3)]!,
    at: Date.UTC(2026, 0, 1) + random(90 * 24) * HOUR_MS,
  }));
  const users = new Map<string, Set<string>>();
  for (const { site, user, agent, at } of visits) {
    if (user === ' ' || agent === 'SearchBot') continue;
    const id = `${site === 'blog' ? site : 'shop'} ${new Date(at + 8 * HOUR_MS).toISOString().slice(0, 7)}`;
    users.set(id, (users.get(id) ?? new Set()).add(user.trim()));
  }
  const expected = [...users.keys()].sort().map((id) => {
    const [site, month] = id.split(' ');
    return { site, month, visitors: users.get(id)!.size };
  });

  const lines = visits.map(({ site, user, agent, at }) => `${site},${user},${agent},${new Date(at).toISOString()}\n`);
  const cwd = folderWith({ 'visits/a.csv': `site,user,agent,at\n${lines.join('')}` });
  const job = await run(cwd, join(ROOT, 'examples/duckdb-visitors.ts')).ended;
  expect(job.code, job.stderr).toBe(0);
  const command = [process.execPath, '--import', TSX, join(ROOT, 'examples/duckdb-visitors-report.ts')];
  const report = await new Child(cwd, command).ended;
  expect(rows(report.stdout), report.stderr).toEqual(expected);
});

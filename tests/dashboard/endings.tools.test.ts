/** What the page says of a job that restarts or ends. */
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { folderWith, run } from '../harness/child.js';
import { Host } from '../ports/support.js';
import crashing from './jobs/crashing.js';
import { served } from './support.js';
import { open, useBrowser } from './tab.js';

useBrowser();

/** The process exits with its job. The page is not refreshed, so only a request that was waiting can tell it of that. */
async function watched(job: string) {
  const root = folderWith();
  const file = fileURLToPath(new URL(job, import.meta.url));
  const child = run(root, file, '--workers', '1', '--ui-port', '0', '--param', `root=${root}`);
  await child.printed('stderr', '/\n');
  const opened = await open(/http:\S+/.exec(child.stderr)![0]);
  // A later request has been answered, so the one that waits has arrived.
  await opened.refresh();
  const pills = () => opened.page.locator('#heading .pill').allTextContents();
  return { ...opened, root, child, pills };
}

test('a job that dies on a malformed row is shown as failed, with the file and line, in every tab', async () => {
  const { page, root, child, pills, refresh } = await watched('jobs/sales-log.ts');
  const second = await page.context().newPage();
  await second.goto(page.url());
  await second.locator('.node').first().waitFor();
  writeFileSync(join(root, 'a.csv'), 'shop,till,at\nnorth,1,1000\nnorth,one,2000\n');
  expect((await child.ended).code).toBe(1);
  for (const tab of [page, second]) await tab.locator('#notice .bad', { hasText: 'The job has failed' }).waitFor();
  await refresh();
  expect(await pills()).toEqual(['failed']);
  expect(await page.locator('#failures').textContent()).toMatch(/'till' holds 'one'.*a\.csv:3/s);
});

test('a job that reads all its input is shown as finished, and nothing is red', async () => {
  const { page, child, pills, refresh } = await watched('jobs/piped.ts');
  child.process.stdin.end('one\ntwo\n');
  expect((await child.ended).code).toBe(0);
  await page.locator('#notice', { hasText: 'The job has finished' }).waitFor();
  await refresh();
  expect(await pills()).toEqual(['finished']);
  expect(await page.locator('#headlines').textContent()).toContain('2 written');
  expect(await page.locator('.bad, .failed').count()).toBe(0);
});

test('of a process that was killed, the page does not say that nothing has failed', async () => {
  const { page, child, pills, refresh } = await watched('jobs/piped.ts');
  await child.kill('SIGKILL');
  await refresh();
  expect(await pills()).toEqual(['unreachable']);
  expect(await page.locator('#failures').textContent()).toContain('No failure was reported up to');
});

test('a crash loop is unhealthy while its attempts run, and healthy again once one has lasted', async () => {
  const host = new Host(crashing);
  writeFileSync(join(host.root, 'broken'), '');
  const app = await host.start({ checkpoint: '200ms', restart: { limit: 100, maxDelay: '100ms' } });
  const { page, faults, shows } = await open(await served(app));
  await shows(page.locator('#diagnoses'), 'times in a row, and has just restarted');
  expect(await page.locator('#diagnoses').textContent()).toContain('The feed is broken.');
  expect(await page.locator('#heading').textContent()).toContain('runningunhealthy');
  rmSync(join(host.root, 'broken'));
  await shows(page.locator('#diagnoses'), 'Nothing wrong');
  expect(faults).toEqual([]);
});

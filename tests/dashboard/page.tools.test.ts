import { dashboard } from 'millrace/dashboard';
import { expect, test } from 'vitest';
import { MARKUP, TOTALS } from './jobs/shops.js';
import { BIG_TILL, emptyJob, filledJob, mounted, SHOPS, served } from './support.js';
import { open, PATIENT, useBrowser } from './tab.js';

useBrowser();

test('behind a prefix and a token, it shows a job, and markup in ids, keys and records stays text', async () => {
  const app = await filledJob();
  const origin = await mounted(dashboard(app, { base: '/admin/job', token: 'secret' }));
  const { page, faults, refresh, shows } = await open(`${origin}/admin/job?token=secret`);
  expect(page.url()).toBe(`${origin}/admin/job/`);
  await shows(page.locator('#heading'), 'running');
  await shows(page.locator('#headlines'), `${SHOPS + 1} read`);
  expect(await page.locator('.node strong').allTextContents()).toEqual(app.status().steps.map(({ id }) => id));
  await shows(page.locator('#rejects li > code'), MARKUP);
  await shows(page.locator('#checkpoints'), 'Complete');
  await shows(page.locator('#user-metrics'), `${MARKUP}${SHOPS + 1}`);
  await shows(page.locator('#throughput .u-legend'), '/s');

  const node = page.locator('.node', { hasText: TOTALS });
  await node.press('Enter');
  expect(await page.locator('#step h3').textContent()).toBe(TOTALS);
  await shows(page.locator('#step'), `${SHOPS + 1} entries`);
  expect(await node.evaluate((element) => element === document.activeElement)).toBe(true);

  const state = page.locator('#state');
  const idle = () => page.locator('#state[aria-busy="false"]').waitFor();
  const press = async (name: string) => {
    await state.getByRole('button', { name }).click();
    await idle();
    return state.locator('.rows tbody td:first-child').allTextContents();
  };
  await press('Browse state');
  await state.getByLabel('Step').selectOption({ label: TOTALS });
  const pages = [await press('Find')];
  while (await state.getByRole('button', { name: 'Next' }).isEnabled()) pages.push(await press('Next'));
  expect(new Set(pages.flat()).size).toBe(SHOPS + 1);
  expect(await press('Previous')).toEqual(pages.at(-2));
  await state.getByLabel('shop', { exact: true }).fill(MARKUP);
  await refresh();
  expect(await press('Find')).toEqual([MARKUP]);
  expect(await state.locator('.rows').textContent()).toContain(String(BIG_TILL));

  // A newer reject comes in above the one that is being read.
  await page.locator('#rejects li > code').selectText();
  await app.ports.sales.push({ shop: 'later', till: 1n, at: 0 });
  await shows(page.locator('#rejects li > code').first(), 'later');
  expect(await page.evaluate(() => String(getSelection()))).toContain(MARKUP);

  expect(await page.locator('main img, main b').count()).toBe(0);
  expect(await page.locator('body').textContent()).not.toMatch(/NaN|undefined|null|Infinity/);
  await app.stop({ drain: true });
  await shows(page.locator('#notice'), 'These are its last figures');
  expect(faults).toEqual([]);
});

test('problems are shown in words and as text, fit a phone, and an unreachable job is said to be so', async () => {
  const app = await emptyJob();
  const { page, faults, shows } = await open(await served(app), { viewport: { width: 360, height: 700 } });
  await shows(page.locator('#diagnoses'), 'Nothing wrong');
  expect(await page.locator('body').textContent()).not.toMatch(/NaN|undefined|null|Infinity/);

  const status = app.status();
  const long = MARKUP + 'x'.repeat(300);
  const loads: Record<string, object> = { sales: { backpressured: 0.8 }, [TOTALS]: { busy: 0.97 } };
  app.status = () => ({
    ...status,
    diagnoses: [{ kind: 'hot-key', step: TOTALS, problem: long, remedy: 'Spread it.' }],
    steps: status.steps.map((step) => ({
      ...step,
      partitions: step.partitions.map((each) => ({ ...each, busy: 0, ...loads[step.id] })),
      hotKeys: [{ key: long, share: 0.5, partition: 0 }],
    })),
    warnings: [`warned ${long}`],
    recentFailures: [{ at: 1, step: TOTALS, message: `threw ${long}` }],
    recentCheckpoints: [
      {
        number: 1,
        startedAt: 1,
        durationMs: 1,
        alignmentMs: 0,
        writtenBytes: 0,
        sizeBytes: 0,
        inFlightBytes: 0,
        failure: long,
      },
    ],
  });
  await shows(page.locator('#diagnoses'), `Hot key${long}What to do: Spread it.`);
  expect(await page.locator('.node.backpressured').textContent()).toMatch(/^sales.*Backpressured 80%$/);
  expect(await page.locator('.node.busy').textContent()).toMatch(/^totals.*Busy 97%$/);
  await page.getByRole('button', { name: 'Show step' }).click();
  expect(await page.locator('#step code').textContent()).toBe(long);
  expect(await page.locator('#failures p').allTextContents()).toEqual([`threw ${long}`, `warned ${long}`]);
  expect(await page.locator('#checkpoints .fault').textContent()).toBe(`Failed: ${long}`);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  expect(faults).toEqual([]);

  await page.context().setOffline(true);
  await shows(page.locator('#notice'), 'The job cannot be reached');
  await page.context().setOffline(false);
  await shows(page.locator('#heading'), 'running');
  expect(await page.locator('#notice').textContent()).toBe('');
});

test("it follows the system's theme until another is picked, and does not poll while it is hidden", async () => {
  const { page, faults, refresh } = await open(await served(await emptyJob()), { colorScheme: 'dark' });
  const theme = () =>
    page.evaluate(() => {
      const { color, backgroundColor } = getComputedStyle(document.body);
      const [text, ground] = [color, backgroundColor].map((each) => Number(/\d+/.exec(each)));
      return Math.abs(text! - ground!) < 150 ? 'unreadable' : text! > ground! ? 'dark' : 'light';
    });
  expect(await theme()).toBe('dark');
  await page.emulateMedia({ colorScheme: 'light' });
  await expect.poll(theme, PATIENT).toBe('light');
  await page.getByRole('button', { name: 'Dark theme' }).click();
  expect(await theme()).toBe('dark');
  await page.reload();
  await page.locator('.node').first().waitFor();
  expect(await theme()).toBe('dark');

  const asked: string[] = [];
  page.on('request', (request) => request.url().endsWith('api/status') && asked.push(request.url()));
  await refresh();
  await page.evaluate(() => Object.defineProperty(document, 'hidden', { value: true }));
  await refresh();
  expect(asked).toHaveLength(1);
  expect(faults).toEqual([]);
});

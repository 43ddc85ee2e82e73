/** The graph, the state browser, the rejects and the charts. */
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator } from 'playwright-core';
import { expect, test } from 'vitest';
import { Host } from '../ports/support.js';
import salesLog from './jobs/sales-log.js';
import wide from './jobs/wide.js';
import { served } from './support.js';
import { open, PATIENT, PHONE, useBrowser } from './tab.js';

useBrowser();

const SALES = 'shop,till,at\nnorth,1,1262304000000\nsouth,2,1262304000000\n';

/** The share of the element that can be seen, within the window and all that scrolls around it. */
const seenOf = (locator: Locator) =>
  locator.evaluate(
    (element) =>
      new Promise<number>((resolve) => {
        new IntersectionObserver(([entry]) => resolve(entry!.intersectionRatio)).observe(element);
      }),
  );

test.each([PHONE, { viewport: { width: 1280, height: 900 } }])(
  'at $viewport.width px, 26 steps open on the first, have whole names, and show their details in view',
  async (screen) => {
    const { page, faults, refresh } = await open(await served(await new Host(wide).start()), screen);
    const nodes = page.locator('.node');
    expect(await nodes.count()).toBe(26);
    await page.locator('#graph').evaluate((graph) => graph.scrollIntoView());
    expect(await seenOf(nodes.first())).toBeGreaterThan(0.99);
    const cut = await page
      .locator('.node strong')
      .evaluateAll((names) => names.filter((name) => name.scrollWidth > name.clientWidth).length);
    expect(cut).toBe(0);
    for (const id of ['orders-per-minute-germany', 'warehouse-portugal']) {
      const node = nodes.filter({ hasText: id });
      await node.click();
      await refresh();
      expect(await page.locator('#step h3').textContent()).toBe(id);
      for (const part of [node, page.locator('#step')]) expect(await seenOf(part)).toBeGreaterThan(0.99);
    }
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(screen.viewport.width);
    expect(faults).toEqual([]);
  },
);

test('state appears with the first checkpoint, is found by any field, and shows the latest search', async () => {
  const host = new Host(salesLog);
  writeFileSync(join(host.root, 'a.csv'), SALES);
  const app = await host.start({ checkpoint: '1h' });
  const { page, faults, shows } = await open(await served(app));
  const state = page.locator('#state');
  await state.getByRole('button', { name: 'Browse state' }).click();
  await shows(state, 'has not completed a checkpoint yet');
  await shows(page.locator('#headlines'), '2 read');
  await app.savepoint(join(host.root, 'saved'));
  await shows(state, '2 rows on this page');
  expect(await state.locator('details td').allTextContents()).toEqual([
    'sales',
    join(host.root, 'a.csv'),
    'before line 4',
    '2009-12-31 23:59:59 UTC',
  ]);

  const search = async (shop: string, till: string) => {
    await state.getByLabel('shop', { exact: true }).fill(shop);
    await state.getByLabel('till', { exact: true }).fill(till);
    await state.getByRole('button', { name: 'Find' }).click();
  };
  const shops = async () => {
    await page.locator('#state[aria-busy="false"]').waitFor();
    return state.locator('.rows tbody td:first-child').allTextContents();
  };
  await search('', '2');
  expect(await shops()).toEqual(['south']);

  // The first search is never answered, and the second is refused once because the job is still at it.
  await page.route(/key=south/, () => {});
  await page.route(/key=north/, (route) => route.fulfill({ status: 429 }), { times: 1 });
  await search('south', '');
  await search('north', '');
  expect(await shops()).toEqual(['north']);
  await search('south', '');
  await state.getByLabel('Step').selectOption('windows');
  expect(await shops()).toEqual([]);
  expect(await state.getByRole('alert').count()).toBe(0);
  expect(faults).toEqual([expect.stringContaining('429')]);
});

test('an unmatched pattern is named, a malformed row stays in sight among late ones, and a long lag fits its axis', async () => {
  const host = new Host(salesLog);
  const app = await host.start({ checkpoint: '200ms' }, { setsAside: true });
  const { page, faults, shows, refresh } = await open(await served(app), PHONE);
  await shows(page.locator('#diagnoses'), `No file matches '${join(host.root, '*.csv')}'`);

  // Canvas text is not in the document, so the left edge of each label is noted as it is drawn.
  await page.evaluate(() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    const edges: Record<string, number> = {};
    Reflect.set(window, 'edges', edges);
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
      if (this.canvas.closest('#lag') && this.textAlign === 'right') edges[text] = x - this.measureText(text).width;
      fillText.call(this, text, x, y);
    };
  });
  const file = join(host.root, 'a.csv');
  writeFileSync(file, `${SALES}north,one,0\n`);
  await shows(page.locator('#rejects .entries'), 'a.csv:4');
  appendFileSync(file, 'north,1,1000\n'.repeat(100));
  await shows(page.locator('#rejects .entries'), 'It came too late');
  expect(await page.locator('#rejects .entries li').first().textContent()).toContain('north,one,0');
  await expect.poll(() => app.status().steps.find(({ id }) => id === 'set-aside')!.recordsOut, PATIENT).toBe(101);
  await refresh();
  expect(await page.locator('#headlines').textContent()).toContain('Records out0/s0 written');

  const edges = () => refresh().then(() => page.evaluate<Record<string, number>>('edges'));
  await expect.poll(async () => Object.keys(await edges()).join(' '), PATIENT).toMatch(/\d,000d( |$)/);
  expect(Math.min(...Object.values(await edges()))).toBeGreaterThanOrEqual(0);
  expect(faults).toEqual([]);
});

import type { App } from 'millrace';
import { expect } from 'vitest';
import { ask, served } from './support.js';
import { open, PHONE } from './tab.js';

interface Outage {
  /** How the page names the service, with its address. */
  name: string;
  /** Makes it unreachable, and gives the job something to do with it. */
  begin(): unknown;
  end(): unknown;
}

/** The page names the outage while it lasts, and is clear again afterwards. Returns its whole text during the outage. */
export async function watchOutage(app: App, { name, begin, end }: Outage): Promise<string> {
  const url = await served(app);
  const { page, faults, shows } = await open(url, PHONE);
  const pills = () => page.locator('#heading .pill').allTextContents();
  expect(await pills()).toEqual(['running', 'healthy']);

  await begin();
  await shows(page.locator('#diagnoses'), `${name} is failing`);
  expect(new Set(await page.locator('.diagnosis h2').allTextContents())).toEqual(new Set(['Outage']));
  expect(await pills()).toEqual(['running', 'unhealthy']);
  expect(await ask(`${url}health`)).toMatchObject({ code: 503 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
  const text = await page.locator('body').textContent();

  await end();
  await shows(page.locator('#heading'), 'runninghealthy');
  expect(await page.locator('#diagnoses').textContent()).not.toContain('Outage');
  expect(await pills()).toEqual(['running', 'healthy']);
  expect(faults).toEqual([]);
  return text!;
}

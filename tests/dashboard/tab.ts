/** The dashboard in a tab of Chromium. */
import type { Browser, BrowserContextOptions, Locator } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launch } from './browser.js';

export const PATIENT = { timeout: 30_000 };
export const PHONE = { viewport: { width: 390, height: 844 } };

let browser: Browser;

export function useBrowser(): void {
  beforeAll(async () => {
    browser = await launch();
  });
  afterAll(() => browser?.close());
}

/** The page's timers run only by `refresh`. `faults` has its errors, and its requests to any other origin. */
export async function open(url: string, options: BrowserContextOptions = {}) {
  const context = await browser.newContext(options);
  onTestFinished(() => context.close());
  const page = await context.newPage();
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.on('request', (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
  await page.addInitScript('window.setInterval = (poll) => { window.poll = poll; }');
  await page.goto(url);
  await page.locator('.node').first().waitFor();
  const refresh = () => page.evaluate('poll()');
  const shows = (locator: Locator, text: string) =>
    expect.poll(() => refresh().then(async () => (await locator.allTextContents()).join('')), PATIENT).toContain(text);
  return { page, faults, refresh, shows };
}

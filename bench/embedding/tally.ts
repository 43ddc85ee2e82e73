import assert from 'node:assert/strict';
import type { Receipt, TablePort } from 'millrace';
import type { Click } from '../../examples/clicks.js';

const PAGES = 1000;

/** Makes clicks on one page after another, and so knows what each page's total has to be. */
export class Tally {
  readonly clicksByPage = new Map<string, number>();
  clicks = 0;

  next(): Click {
    const page = `/${this.clicks++ % PAGES}`;
    this.clicksByPage.set(page, (this.clicksByPage.get(page) ?? 0) + 1);
    return { page, at: Date.now() };
  }

  array(length: number): Click[] {
    return Array.from({ length }, () => this.next());
  }

  async check(totals: TablePort<{ page: string; clicks: number }, readonly ['page']>, after: Receipt): Promise<void> {
    const found = new Map<string, number>();
    for await (const { page, clicks } of totals.scan({}, { after })) found.set(page, clicks);
    assert.deepEqual(found, this.clicksByPage);
  }
}

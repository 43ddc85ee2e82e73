/** Counts clicks by page, behind a step that keeps every worker's core busy. */
import { count, type Emit, job } from 'millrace';
import type { Click } from '../../examples/clicks.js';

export default job(import.meta.url, (flow, { recordMs }: { recordMs: number }) => {
  const clicks = flow.input<Click>('clicks');
  const slowed = clicks.keyBy('page').process('slow', {
    onRecord(click, _context, emit: Emit<Click>) {
      const doneAt = performance.now() + recordMs;
      while (performance.now() < doneAt);
      emit(click);
    },
  });
  return { clicks, totals: slowed.keyBy('page').aggregate('totals', { clicks: count() }) };
});

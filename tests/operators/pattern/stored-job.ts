/** The job that wrote `checkpoint/releases/stored/version-3-patterns`: a savepoint on two workers, with `BEFORE` pushed. */
import { job } from 'millrace';

type Event = { user: string; at: number; n: number };

export interface Params {
  /** These change the pattern, and a condition. */
  readonly most?: number;
  readonly closing?: number;
}

/** Ada has an attempt, which holds a match back. Bob's record waits for the watermark. */
export const BEFORE: Event[] = [
  { user: 'ada', at: 1000, n: 10 },
  { user: 'ada', at: 2000, n: 11 },
  { user: 'ada', at: 3000, n: 20 },
  { user: 'ada', at: 4000, n: 21 },
  { user: 'ada', at: 5000, n: 29 },
  { user: 'bob', at: 6000, n: 30 },
];
export const AFTER: Event[] = [
  { user: 'ada', at: 7000, n: 12 },
  { user: 'ada', at: 8000, n: 19 },
];

export default job(import.meta.url, (flow, { most = 3, closing = 9 }: Params) => {
  const events = flow.input<Event>('events', { time: 'at' });
  const lines = events
    .keyBy('user')
    .match(
      'tens',
      (pattern) =>
        pattern
          .begin('open', ({ n }) => n % 10 === 0)
          .followedBy('steps', ({ n }, { open }) => n > open.n && n < open.n + 3, {
            times: { min: 1, max: most },
            greedy: true,
          })
          .followedBy('close', ({ n }, { open }) => n === open.n + closing),
      { within: '1m', timeouts: true, skip: 'toNext' },
    )
    .map(({ records: { open, steps, close } }) => `${open?.n} [${steps.map(({ n }) => n)}] ${close?.n ?? 'timed out'}`);
  return { events, lines: lines.output('lines') };
});

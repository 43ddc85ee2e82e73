/** Takes one job from an empty folder to its end. In each life workers fail, and each but the last is killed. */
import { seeded } from '../../runtime/jobs-on-threads/model.js';
import { foldCommitted } from './committed.js';
import { type Sampled, WARM_UP_MS } from './flatness.js';
import { Life } from './life.js';
import { readMeasures } from './measures.js';
import { emptyTotals, type Totals } from './rules.js';
import { FAILURES, SETTLING_RESTARTS, type Site } from './site.js';

const SAMPLE_MS = 2000;
/** When each worker fails, in percent of a life, give or take two. The last gets the time to be judged. */
const FAILURE_MOMENTS = [...Array.from({ length: SETTLING_RESTARTS }, (_, i) => 20 + 7 * i), 55];

export interface Outcome {
  readonly totals: Totals;
  readonly lives: Sampled[];
  readonly spilled: Set<string>;
}

export async function soak(site: Site, killEveryMs: number): Promise<Outcome> {
  const { root, seed, events, rate, startedAt } = site;
  const outcome: Outcome = { totals: emptyTotals(), lives: [], spilled: new Set() };
  const random = seeded(seed);
  const runMs = (events * 1000) / rate;
  const lives = Math.max(Math.round(runMs / killEveryMs), 2);
  /** A moment between two percentages of a life's even share of the run. */
  const momentIn = (index: number, from: number, to: number): number =>
    startedAt + (runMs / lives) * (index + (from + (random(1e6) / 1e6) * (to - from)) / 100);
  const say = (news: string): void => console.log(`${((Date.now() - startedAt) / 1000).toFixed(0)} s: ${news}`);

  for (let index = 0; index < lives; index++) {
    const life = new Life(site);
    const sampled: Sampled = [[], ...FAILURE_MOMENTS.map(() => [])];
    const sampler = setInterval(() => {
      foldCommitted(root, outcome.totals);
      const { pid, runsSince = Infinity, status } = life;
      const sample = pid !== undefined && Date.now() >= runsSince + WARM_UP_MS && readMeasures(pid, root);
      if (sample) sampled[status!.restarts]?.push(sample);
    }, SAMPLE_MS);
    try {
      await life.running();
      for (const [n, percent] of FAILURE_MOMENTS.entries()) {
        const failAt = momentIn(index, percent - 2, percent + 2);
        const failure = FAILURES[(seed + index + n) % FAILURES.length]!;
        await life.until(() => Date.now() >= failAt);
        await life.fail(failure);
        say(`restarted after a worker's ${failure}`);
      }
      const killAt = momentIn(index, 90, 110);
      const isLast = index === lives - 1;
      await (isLast ? life.finish() : life.until(() => Date.now() >= killAt));
      say(isLast ? 'finished' : 'SIGKILL');
    } finally {
      clearInterval(sampler);
      await life.kill();
    }
    outcome.lives.push(sampled);
    for (const step of life.spilled) outcome.spilled.add(step);
  }
  foldCommitted(root, outcome.totals);
  return outcome;
}

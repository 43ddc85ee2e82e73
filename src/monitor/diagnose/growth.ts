import { CACHE_BYTES, CACHE_MISSES, STATE_ENTRIES } from '../../actors/meter/counters.js';
import { show } from '../../base/errors.js';
import { byteSize, grouped, spanOfMs } from '../../base/figures.js';
import { isKeyed } from '../../plan/physical.js';
import { KEPT_SAMPLES, type Samples, sumOf } from '../samples.js';
import type { Diagnosis } from '../types.js';
import type { Evidence } from './evidence.js';

/** A value that is appended to shows only in bytes. Less growth than `least` is not worth a word. */
const MEASURES = [
  { counter: STATE_ENTRIES, least: 1000, shown: (entries: number) => `${grouped(entries)} entries` },
  { counter: CACHE_BYTES, least: 2 ** 20, shown: byteSize },
];
/** A set of keys that is filling up gains less and less. */
const KEPT_PACE = 0.7;

/** State that nothing removes, and that has grown at an even pace through all the samples. */
export function growingState({ plan, samples }: Evidence): Diagnosis[] {
  if (samples.some(({ all }) => all.length < KEPT_SAMPLES)) return [];
  return plan.steps.filter(isKeyed).flatMap((step): Diagnosis[] => {
    const { unbounded } = step.operator.words ?? {};
    if (!unbounded?.states.length) return [];
    const [missesBefore, , , misses] = thirdsOf(samples, step.id, CACHE_MISSES);
    for (const { counter, least, shown } of MEASURES) {
      // A cache that is filling from its store grows though the state does not.
      if (counter === CACHE_BYTES && misses > missesBefore) continue;
      const [start, early, late, now] = thirdsOf(samples, step.id, counter);
      if (now - start < least || late <= early || early <= start || now - late < (early - start) * KEPT_PACE) continue;
      const { all, latest } = samples[0]!;
      const problem =
        `The state of ${show(step.id)} only grows: by ${shown(now - start)} in the last ${spanOfMs(latest.at - all[0]!.at)}, ` +
        `to ${shown(now)}. Nothing expires in ${unbounded.states.join(', or in ')}.`;
      return [{ kind: 'growing-state', step: step.id, problem, remedy: unbounded.remedy }];
    }
    return [];
  });
}

function thirdsOf(samples: readonly Samples[], step: string, counter: number): [number, number, number, number] {
  const at = (third: number): number =>
    sumOf(samples, (each) => each.valueIn(each.all[(third * (KEPT_SAMPLES - 1)) / 3]!, step, counter));
  return [at(0), at(1), at(2), at(3)];
}

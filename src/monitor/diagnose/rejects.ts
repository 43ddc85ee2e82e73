import { RECORDS_IN, rejectCounter } from '../../actors/meter/counters.js';
import { show } from '../../base/errors.js';
import { counted, grouped } from '../../base/figures.js';
import { REJECT_REASONS } from '../../contracts/reject.js';
import { timeOriginsOf } from '../../plan/logical.js';
import { sumOf } from '../samples.js';
import type { Diagnosis } from '../types.js';
import type { Evidence } from './evidence.js';

const LEAST_REJECTS = 10;

/** A step that rejects half of what its sources read: lately, or if they have read nothing lately, in all. */
export function rejecting({ plan, samples, counters, recentRejects }: Evidence): Diagnosis[] {
  const lately = (id: string, counter: number): number => sumOf(samples, (each) => each.recentChange(id, counter));
  const inAll = (id: string, counter: number): number => counters.total(id, counter);
  return plan.steps.flatMap((step): Diagnosis[] => {
    const own = recentRejects.filter((reject) => reject.step === step.id);
    if (own.length === 0) return [];
    const readBy = (count: typeof lately): number => sumOf(timeOriginsOf(step), ({ id }) => count(id, RECORDS_IN));
    const count = readBy(lately) > 0 ? lately : inAll;
    const rejects = sumOf(REJECT_REASONS, (reason) => count(step.id, rejectCounter(reason)));
    if (rejects < LEAST_REJECTS || rejects < readBy(count) / 2) return [];
    // The example is of the reason that most of them have.
    const countOf = ({ reason }: (typeof own)[number]): number => count(step.id, rejectCounter(reason));
    const latest = own.reduce((best, each) => (countOf(each) >= countOf(best) ? each : best));
    const problem =
      `The step ${show(step.id)} has rejected ${counted(rejects, 'record')} while ${grouped(readBy(count))} were read, ` +
      `such as ${latest.record}${latest.position === undefined ? '' : ` at ${latest.position}`}.`;
    return [{ kind: 'rejecting', step: step.id, problem, remedy: latest.message }];
  });
}

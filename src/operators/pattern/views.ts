import {
  arrayIn,
  type Finding,
  listViews,
  type OperatorViews,
  type StateViews,
  timeText,
  waitingViews,
} from '../../plan/state-view.js';
import type { Schema } from '../../plan/stored/schema.js';
import { ATTEMPTS_SLOT, type Attempts, RECORDS_SLOT, recordsOf, SIZE, START, WAYS, WIDTH } from './attempts.js';
import type { PatternSettings } from './step.js';

export const VIEWS: OperatorViews = { operator: 'pattern', of: patternViews };

function patternViews({ settings }: Schema<PatternSettings>): StateViews {
  return {
    views: [
      {
        slot: ATTEMPTS_SLOT,
        state: 'attempts',
        width: WIDTH,
        read: ({ object }) => findingsIn(arrayIn(object) as Attempts, settings),
      },
      ...listViews(RECORDS_SLOT, 'records', (number, value) => ({ part: `record ${number}`, value })),
      ...waitingViews(),
    ],
  };
}

/** An attempt shows the numbers of each stage's records, which the state `records` has. */
function findingsIn(attempts: Attempts, { stages, withinMs }: PatternSettings): Finding[] {
  const findings: Finding[] = [];
  for (let at = 0; at < attempts.length; at += attempts[at + SIZE]!) {
    if (!(attempts[at + SIZE]! > 0)) throw new TypeError('An attempt was expected.');
    const [ways, time, taken] = [attempts[at + WAYS]!, attempts[at + START]!, recordsOf(attempts, at)];
    const numbers = stages.map(({ name }, i) => {
      return [name, taken.filter(({ stage }) => stage === i).map(({ number }) => number)] as const;
    });
    const records = Object.fromEntries(numbers.filter(([, own]) => own.length > 0));
    const waitsFor = stages.filter((_, i) => (ways & (1 << i)) !== 0).map(({ name }) => name);
    findings.push({
      part: `${ways === 0 ? 'held match' : 'attempt'} ${findings.length + 1} from ${timeText(time)}`,
      time,
      value: ways === 0 ? { records } : { records, waitsFor },
      expiresAt: ways === 0 || withinMs === undefined ? undefined : time + withinMs,
    });
  }
  return findings;
}

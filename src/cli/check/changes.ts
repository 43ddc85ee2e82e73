/** What a start does with each thing that a checkpoint holds, and with each that it lacks. */

import { show } from '../../base/errors.js';
import { fittedWith, remedyOf } from '../../checkpoint/resume/compatibility.js';
import type { Discard } from '../../checkpoint/resume/discard.js';
import type { Manifest } from '../../checkpoint/stored/manifest.js';
import { type KeyedSnapshot, snapshotOf } from '../../checkpoint/stored/snapshot.js';
import { isKept } from '../../plan/kept.js';
import {
  groupedTableOf,
  holdsState,
  isKeyed,
  type KeyedStep,
  type Plan,
  type ProcessStep,
  type Step,
} from '../../plan/logical.js';
import { namesWithAnyTtl, slotNameOf } from '../../operators/process/slot-names.js';
import { ROWS, versionSpecsOf } from '../../plan/versions.js';
import { declaredStepsOf } from './plan-report.js';

export interface Change {
  readonly id: string;
  readonly outcome: 'kept' | 'migrated' | 'new' | 'rebuilt' | 'dropped' | 'refused';
  readonly what: string;
  /** For what is refused. */
  readonly remedy?: string;
}

type Outcome = Omit<Change, 'id'>;

export function changesOf(manifest: Manifest, plan: Plan, discard: Discard): Change[] {
  // The parts of one step have the same misfits.
  const lost = new Map<string, Change>();
  const restored = fittedWith(manifest, plan, {
    warn() {},
    letGo(id, misfit) {
      const entry = discard.entryFor(id);
      const remedy = `${remedyOf(misfit)}, or drop that with --discard ${/^[\w.@-]+$/.test(entry) ? entry : show(entry)}.`;
      const outcome = discard.allows(id) ? { outcome: 'dropped' as const } : { outcome: 'refused' as const, remedy };
      lost.set(`${id} ${misfit.problem}`, { id, what: misfit.problem, ...outcome });
    },
  });
  const refused = new Set([...lost.values()].filter(({ outcome }) => outcome === 'refused').map(({ id }) => id));
  const others = declaredStepsOf(plan)
    .filter(({ id }) => !refused.has(id))
    .flatMap((step) => outcomesOf(step, restored).map((outcome) => ({ id: step.id, ...outcome })));
  return [...others, ...lost.values()];
}

function outcomesOf(step: Step, { steps }: Manifest): Outcome[] {
  if (step.kind === 'source') {
    const isKnown = snapshotOf(steps, 'source', step.id) !== undefined;
    return [
      isKnown ? { outcome: 'kept', what: 'its position' } : { outcome: 'new', what: 'it is read from its start' },
    ];
  }
  if (!isKeyed(step) || !holdsState(step)) return [];
  const stored = snapshotOf(steps, 'keyed', step.id);
  if (stored === undefined || stored.isStale) return [outcomeWithout(step)];
  if (step.kind === 'process') return processOutcomes(step, stored);
  const migrations = [...versionSpecsOf(step).keys()].flatMap((name) =>
    migrationOf(step, stored, name, name === ROWS ? 'its rows' : `the aggregate ${show(name)}`),
  );
  return migrations.length > 0
    ? migrations
    : [{ outcome: 'kept', what: step.kind === 'table' ? 'its rows' : 'its state' }];
}

function outcomeWithout(step: KeyedStep): Outcome {
  const table = groupedTableOf(step);
  if (table !== undefined) return { outcome: 'rebuilt', what: `from the rows of ${show(table.id)}` };
  if (isKept(step) || step.kind === 'external lookup')
    return { outcome: 'rebuilt', what: 'from its table outside the job' };
  return { outcome: 'new', what: 'it starts empty' };
}

function processOutcomes(step: ProcessStep, stored: KeyedSnapshot): Outcome[] {
  const states = Object.entries(step.state).flatMap(([name, spec]): Outcome[] => {
    const what = `the ${spec.kind} state ${show(name)}`;
    const slot = namesWithAnyTtl(name, spec).find((each) => stored.slots.includes(each));
    if (slot === undefined) return [{ outcome: 'new', what: `${what} starts empty` }];
    const ttl = spec.ttl === undefined ? ', without its TTL' : ', with a TTL that runs from the restart';
    const subject = slot === slotNameOf(name, spec) ? what : what + ttl;
    const migration = migrationOf(step, stored, name, subject);
    return migration.length > 0 ? migration : [{ outcome: 'kept', what: subject }];
  });
  return step.order === 'event' ? [...states, { outcome: 'kept', what: 'the records that wait' }] : states;
}

function migrationOf(step: KeyedStep, { versions }: KeyedSnapshot, name: string, what: string): Outcome[] {
  const [from, to] = [versions.get(name) ?? 0, versionSpecsOf(step).get(name)?.version ?? 0];
  return from < to ? [{ outcome: 'migrated', what: `${what}, from version ${from} to ${to}` }] : [];
}

/** What a start does with each thing that a checkpoint holds, and with each that it lacks. */

import { show } from '../../base/errors.js';
import { fittedWith, remedyOf } from '../../checkpoint/resume/compatibility.js';
import type { Discard } from '../../checkpoint/resume/discard.js';
import type { Manifest } from '../../checkpoint/stored/manifest.js';
import { type KeyedSnapshot, snapshotOf } from '../../checkpoint/stored/snapshot.js';
import { isKept } from '../../plan/kept.js';
import { declaredStepsOf, isKeyed, type KeyedStep, type Plan, type Step } from '../../plan/physical.js';
import { type Schema, type StateSchema, storedStateOf } from '../../plan/stored/schema.js';
import { TO_DISCARD } from '../../state/cache/restoration.js';

export interface Change {
  readonly id: string;
  readonly outcome: 'kept' | 'renamed' | 'migrated' | 'new' | 'rebuilt' | 'dropped' | 'refused';
  readonly what: string;
  /** Set only for a change that is refused. */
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
  const renamed = [...(plan.renames ?? [])]
    .filter(([former]) => manifest.steps.some(({ id }) => id === former))
    .map(([former, id]): Change => ({ id, outcome: 'renamed', what: `it was ${show(former)}` }));
  return [...renamed, ...others, ...lost.values()];
}

function outcomesOf(step: Step, { steps }: Manifest): Outcome[] {
  if (step.kind === 'source') {
    const isKnown = snapshotOf(steps, 'source', step.id) !== undefined;
    return [
      isKnown ? { outcome: 'kept', what: 'its position' } : { outcome: 'new', what: 'it is read from its start' },
    ];
  }
  if (!isKeyed(step) || step.operator.state?.isEmpty) return [];
  const stored = snapshotOf(steps, 'keyed', step.id);
  if (stored === undefined || stored.isStale) return [outcomeWithout(step)];
  const { schema, operator } = step;
  const { contents = schema.states ? undefined : 'its state' } = operator.words ?? {};
  const kept: Outcome[] = contents === undefined ? [] : [{ outcome: 'kept', what: contents }];
  if (schema.states !== undefined) return [...schema.states.map((state) => stateOutcome(step, stored, state)), ...kept];
  const migrations = [...(operator.versions?.keys() ?? [])].flatMap((name) => {
    const isAggregate = schema.reads?.some((read) => read.name === name);
    if (isAggregate && !stored.schema.aggregates?.some(([own]) => own === name)) return [];
    return migrationOf(step, stored, name, isAggregate ? `the aggregate ${show(name)}` : contents!) ?? [];
  });
  return [...(migrations.length > 0 ? migrations : kept), ...aggregateOutcomes(stored.schema, schema)];
}

function aggregateOutcomes({ aggregates: stored = [] }: Schema, { aggregates = [] }: Schema): Outcome[] {
  const [before, now] = [stored.map(([name]) => name), aggregates.map(([name]) => name)];
  const added = now.filter((name) => !before.includes(name));
  const removed = before.filter((name) => !now.includes(name) && !name.startsWith(TO_DISCARD));
  return [
    ...added.map(
      (name): Outcome => ({
        outcome: 'new',
        what: `the aggregate ${show(name)} starts empty, and the rows that have begun will list it in _partial`,
      }),
    ),
    ...removed.map(
      (name): Outcome => ({ outcome: 'dropped', what: `the aggregate ${show(name)}, which the job no longer has` }),
    ),
  ];
}

function outcomeWithout(step: KeyedStep): Outcome {
  const { builtFrom, isDisposable } = step.schema;
  if (builtFrom !== undefined)
    return { outcome: 'rebuilt', what: `from the rows of ${builtFrom.map(show).join(' and ')}` };
  if (isDisposable || isKept(step)) return { outcome: 'rebuilt', what: 'from its table outside the job' };
  return { outcome: 'new', what: 'it starts empty' };
}

function stateOutcome(step: KeyedStep, stored: KeyedSnapshot, state: StateSchema): Outcome {
  const name = `the ${state.kind} state ${show(state.name)}`;
  const before = storedStateOf(stored.schema, state);
  if (before === undefined) return { outcome: 'new', what: `${name} starts empty` };
  const ttl = state.ttl === undefined ? ', without its TTL' : ', with a TTL that runs from the restart';
  const what = before.ttl === state.ttl ? name : name + ttl;
  return migrationOf(step, stored, state.name, what) ?? { outcome: 'kept', what };
}

function migrationOf(step: KeyedStep, { versions }: KeyedSnapshot, name: string, what: string): Outcome | undefined {
  const [from, to] = [versions.get(name) ?? 0, step.operator.versions?.get(name)?.version ?? 0];
  return from < to ? { outcome: 'migrated', what: `${what}, from version ${from} to ${to}` } : undefined;
}

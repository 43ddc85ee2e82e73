/**
 * Tables that are kept outside the job (`keptIn`), as a plan has them: each sends its changes by a named output to one
 * sink, which commits last. `actors/kept-tables.ts` starts a job from them.
 */

import { MillraceError, show } from '../base/errors.js';
import { KEEPER_ID, type Keeper, type KeptTable } from '../contracts/internal/external-table.js';
import { isBootstrap, LEFT, type LogicalStep, originsOf, type SinkStep, timeOriginsOf } from './logical.js';
import { declaredStepsOf, isKeyed, type KeyedStep, type Plan, type Step, stepOf } from './physical.js';

export const KEPT_OUTPUT = 'kept';

export type KeeperMaker = (tables: readonly KeptTable[]) => Keeper;

/** The sink that commits the kept tables, or none if there are none. */
export function keeperSinksOf(steps: readonly Step[], makeKeeper?: KeeperMaker): SinkStep[] {
  const kept = steps.filter(isKept);
  const tables = kept.map(({ operator }) => operator.state!.kept!);
  if (kept.length === 0) return [];
  const twin = tables.find((a, i) => tables.findIndex((b) => a.link.location === b.link.location) < i);
  if (twin !== undefined) {
    throw new MillraceError(`Two tables are kept in ${twin.link.location}. Give each its own.`, { step: twin.id });
  }
  const slow = steps.find((step) => step.kind === 'sink' && step.sink.commitEveryMs);
  if (slow !== undefined) {
    throw new MillraceError(
      'A start from the kept tables would skip the output that this sink has yet to commit. Leave out `commitEvery`.',
      { step: slow.id },
    );
  }
  const inputs = kept.map((from) => ({ from, through: [], side: LEFT, output: KEPT_OUTPUT }));
  const sink = (makeKeeper?.(tables) ?? tables[0]!.link.keeperOf(tables)) as SinkStep['sink'];
  return [{ kind: 'sink', id: KEEPER_ID, inputs, sink, isInternal: true }];
}

export function keeperOf(plan: Plan): (SinkStep & { readonly sink: Keeper }) | undefined {
  return stepOf(plan, KEEPER_ID) as ReturnType<typeof keeperOf>;
}

export function isKept(step: Step): step is KeyedStep {
  return isKeyed(step) && step.operator.state?.kept !== undefined;
}

/** With no checkpoint, a bootstrap source is read from its start again, unless a kept table has its records. */
export function isReadAgain(origin: LogicalStep, plan: Plan): boolean {
  return (
    isBootstrap(origin) &&
    !origin.isInput &&
    !plan.steps.some((step) => isKept(step) && timeOriginsOf(step).includes(origin))
  );
}

/** Lists the state that a start from the kept tables alone would lack. */
export function unkeptStateOf(plan: Plan): { readonly id: string; readonly what: string }[] {
  return declaredStepsOf(plan)
    .filter(isKeyed)
    .flatMap((step) => {
      const isRebuilt = [...originsOf(step)].every((origin) => isReadAgain(origin, plan));
      const what = isRebuilt ? undefined : step.operator.words?.unkept;
      return what === undefined ? [] : [{ id: step.id, what: `${what} ${show(step.id)}` }];
    });
}

/** One warning if the job has kept tables and state beside them, and otherwise none. */
export function unkeptWarningsOf(plan: Plan): string[] {
  const unkept = keeperOf(plan) ? unkeptStateOf(plan).map(({ what }) => what) : [];
  if (unkept.length === 0) return [];
  return [`The kept tables lack ${unkept.join(', and ')}, so the job cannot go on from them without a checkpoint.`];
}

/** Undefined unless an earlier run has committed to the job's kept tables. */
export async function keptLocationOf(plan: Plan, run: string): Promise<string | undefined> {
  const keeper = keeperOf(plan);
  if (keeper === undefined) return undefined;
  const context = { step: keeper.id, run, worker: 0, workers: 1, bufferBytes: 0, signal: new AbortController().signal };
  return (await keeper.sink.findPositions(context))?.location;
}

/** For a report on a start that has no checkpoint, made without opening the kept tables. */
export function freshStartWarningsOf(plan: Plan): string[] {
  if (keeperOf(plan) === undefined) return [];
  return ['With no checkpoint, the job goes on from its kept tables if they have rows. Those were not looked at.'];
}

/** Whether the job goes on from its kept tables alone exactly as it would from a checkpoint. */
export function isAllKept(plan: Plan): boolean {
  const needsCheckpoint = plan.steps.some((step) => (isKeyed(step) && !isKept(step)) || isReadAgain(step, plan));
  return keeperOf(plan) !== undefined && !needsCheckpoint && unkeptStateOf(plan).length === 0;
}

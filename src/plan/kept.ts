/** Which of a job's state its kept tables can stand in for. */
import { show } from '../base/errors.js';
import {
  declaredId,
  groupedTableOf,
  inputsOf,
  isKeyed,
  type KeyedStep,
  keeperOf,
  originsOf,
  type Plan,
  type Step,
  timeOriginsOf,
} from './logical.js';

export function isKept(step: Step): boolean {
  return step.kind === 'table' && step.keptIn !== undefined;
}

/** With no checkpoint, a bootstrap source is read from its start again, unless a kept table has its records. */
export function isReadAgain(origin: Step, plan: Plan): boolean {
  const isBootstrap = origin.kind === 'source' && origin.isBootstrap && !origin.isInput;
  return isBootstrap && !plan.steps.some((step) => isKept(step) && timeOriginsOf(step).includes(origin));
}

/** What a start from the kept tables alone would lack. */
export function unkeptStateOf(plan: Plan): { readonly id: string; readonly what: string }[] {
  return plan.steps.filter(isKeyed).flatMap((step) => {
    const isRebuilt = [...originsOf(step)].every((origin) => isReadAgain(origin, plan));
    const what = isRebuilt || declaredId(step.id) !== step.id ? undefined : unkeptPartOf(step, plan);
    return what === undefined ? [] : [{ id: step.id, what: `${what} ${show(step.id)}` }];
  });
}

/** One warning if the job has kept tables and state beside them, and otherwise none. */
export function unkeptWarningsOf(plan: Plan): string[] {
  const unkept = keeperOf(plan) ? unkeptStateOf(plan).map(({ what }) => what) : [];
  if (unkept.length === 0) return [];
  return [`The kept tables lack ${unkept.join(', and ')}, so the job cannot go on from them without a checkpoint.`];
}

function unkeptPartOf(step: KeyedStep, plan: Plan): string | undefined {
  if (step.kind === 'window') return 'the open windows of';
  if (step.kind === 'join') return 'the records that wait for partners in';
  if (step.kind === 'external lookup') return undefined;
  if (step.order === 'event') return 'the records that wait for the watermark in';
  if (step.kind === 'process') return Object.keys(step.state).length > 0 ? 'the state of' : undefined;
  if (step.kind === 'lookup') return undefined;
  if (groupedTableOf(step) !== undefined) {
    // It is built again from its table's rows, and whatever reads its changes would take those for news.
    const isRead = plan.steps.some((other) => inputsOf(other).some(({ from }) => from === step));
    return isRead ? 'the groups of' : undefined;
  }
  if (!isKept(step)) return 'the rows of';
  const { merge } = step;
  return merge.kind === 'latest' && merge.sequence && merge.deleteIf
    ? 'the sequence numbers of deleted rows in'
    : undefined;
}

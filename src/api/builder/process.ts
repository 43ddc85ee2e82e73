import { types } from 'node:util';
import { resultsOf, synchronous } from '../../base/callback.js';
import { checkFunction, checkOptions } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import { PROCESS } from '../../operators/process/descriptor.js';
import type { ProcessStep, SlotSpec } from '../../operators/process/step.js';
import { BROADCAST, hasTime, isBootstrap, type LogicalStep, type Route, timeOriginsOf } from '../../plan/logical.js';
import { checkKind, checkNamed, checkOrder, checkTimed } from '../check.js';
import type { Inputs } from './keyed.js';
import { TableBuilder } from './tables/table.js';

const SLOT_KINDS: readonly SlotSpec['kind'][] = ['value', 'list', 'map', 'reducing', 'aggregating', 'timer'];

/** `isRead` says whether the finished job has a step that takes this one's records. */
export function processStep(
  base: Inputs & { readonly id: string },
  options: object,
  isRead: () => boolean,
): ProcessStep {
  const isKeyed = base.key.length > 0;
  checkOptions('process', options, ['state', 'broadcast', 'onRecord', ...(isKeyed ? ['order', 'onTimer'] : [])]);
  const spec = options as Partial<Record<keyof ProcessStep, object>>;
  if (spec.broadcast instanceof TableBuilder) {
    throw new MillraceError('`broadcast` is a table. Give it a name for the callbacks: broadcast: { rules }.');
  }
  const tables = Object.entries(checkNamed('`broadcast` is', spec.broadcast ?? {}, '{ rules }')).map(
    ([name, table]) => {
      if (table instanceof TableBuilder) return { name, from: TableBuilder.stepOf(table) };
      throw new MillraceError(`The broadcast ${show(name)} is ${show(table)}. Give it a table: keyBy(...).latest(id).`);
    },
  );
  const order = checkOrder(spec.order);
  const streamOrigins = base.inputs.flatMap(({ from }) => timeOriginsOf(from));
  const step: ProcessStep = {
    kind: 'keyed',
    type: PROCESS,
    ...base,
    inputs: [
      ...base.inputs,
      ...tables.map(({ from }, i): Route => {
        const origins = timeOriginsOf(from);
        const looksBack = order === 'event' && origins.every(hasTime);
        // The bootstrap puts such a table ahead of the stream, and its watermark stands still between edits.
        const isAhead = origins.every((origin) => isQuietBootstrap(origin) && !streamOrigins.includes(origin));
        const awaited = !looksBack ? 'never' : isAhead ? 'in the bootstrap' : 'always';
        return { from, through: [], side: BROADCAST + i, looksBack, awaited };
      }),
    ],
    state: { ...checkNamed('`state` is', spec.state ?? {}, '{ last: valueState() }') },
    broadcast: tables.map(({ name }) => name),
    order,
    onRecord: checkEmitting('onRecord', spec.onRecord),
    onTimer: spec.onTimer === undefined ? undefined : checkEmitting('onTimer', spec.onTimer),
  };
  if (step.order === 'event') checkTimed("`order: 'event'`", step);
  for (const [name, slot] of Object.entries(step.state)) checkSlot(`The state ${show(name)}`, slot, step);
  return [step.onRecord, step.onTimer].some(takesEmit) ? step : { ...step, onRecord: refusingResults(step, isRead) };
}

/** A function's `length` leaves out a rest parameter and one with a default, so false is not certain. */
export function takesEmit(callback: { readonly length: number } | undefined): boolean {
  return callback !== undefined && callback.length > 2;
}

/** Stops a step that returns its results, where the steps after it would wait for them in vain. */
function refusingResults({ onRecord }: ProcessStep, isRead: () => boolean): ProcessStep['onRecord'] {
  let mayReturn: boolean | undefined;
  return (...args) => {
    if (synchronous(onRecord(...args)) === undefined) return;
    mayReturn ??= !isRead();
    if (mayReturn) return;
    throw new MillraceError(
      'The step gives no records, whatever its onRecord returns. Pass them to the third argument: ' +
        'onRecord(record, context, emit) { emit(record); }.',
    );
  };
}

function isQuietBootstrap(origin: LogicalStep): boolean {
  return isBootstrap(origin) && origin.time?.idleMs === Infinity && !origin.time.advancesWhenQuiet;
}

/** What a generator function yields is emitted. */
function checkEmitting(name: string, given: unknown): ProcessStep['onRecord'] {
  const callback = checkFunction<ProcessStep['onRecord']>(name, given);
  if (!types.isGeneratorFunction(given)) return callback;
  return (subject, context, emit) => {
    for (const result of resultsOf(name, callback(subject, context, emit))) emit(result);
  };
}

function checkSlot(subject: string, slot: SlotSpec, step: ProcessStep): void {
  checkKind(subject, slot, SLOT_KINDS, 'one such as valueState() or timer()');
  if (step.key.length === 0 && (slot.kind !== 'list' || slot.ttl !== undefined || slot.max !== Infinity)) {
    throw new MillraceError(`${subject} needs a key. Add a keyBy, or use a listState() without options.`);
  }
  if (slot.kind === 'timer' && step.onTimer === undefined) {
    throw new MillraceError(`${subject} is a timer, but the step has no onTimer for it to call.`);
  }
  const clock = slot.kind === 'timer' ? slot.clock : slot.ttl?.clock;
  if (clock === 'event') checkTimed(subject, step, " Or give the state `clock: 'wall'`.");
}

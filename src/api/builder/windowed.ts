import { checkChoice, checkCount, checkFunction, checkOptions } from '../../base/check.js';
import { durationMs } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import type { Evictor } from '../../contracts/windows.js';
import { isAligned, type Trigger, type WindowSpec } from '../../contracts/windows.js';
import { ranksByTime } from '../../operators/shared/aggregates.js';
import { WINDOW } from '../../operators/window/descriptor.js';
import { columnsOf, type FirstFunction, type WindowFunction, type WindowStep } from '../../operators/window/step.js';
import { earlyTrigger } from '../../operators/window/triggers.js';
import { BloomFilter } from '../../sketches/bloom-filter.js';
import { checkClock, checkKind, checkPredicate, checkReturning, checkTimed } from '../check.js';
import type { WindowOptions } from '../windows.js';
import { checkColumns, clashIn } from './columns.js';
import type { Inputs } from './keyed.js';
import type { StreamBuilder } from './stream.js';
import { withUsage } from './usage.js';

const WINDOW_KINDS: readonly WindowSpec['kind'][] = [
  'tumbling',
  'sliding',
  'calendar',
  'cumulative',
  'session',
  'count',
];

const MAX_BLOOM_KEYS = 10_000_000_000;

type Finish = (result: unknown, window: unknown) => unknown;

export class WindowedBuilder {
  /** The window's function is built lazily inside the step, so that its errors are attributed to the step. */
  readonly #add: (id: string, fn: () => WindowFunction) => StreamBuilder;

  constructor(add: (id: string, fn: () => WindowFunction) => StreamBuilder) {
    this.#add = add;
  }

  aggregate(id: string, columns: object, finish?: unknown): StreamBuilder {
    return this.#add(id, () => ({ kind: 'aggregate', columns: checkColumns(columns), finish: checkFinish(finish) }));
  }

  reduce(id: string, fn: unknown, finish?: unknown): StreamBuilder {
    return this.#add(id, () => ({
      kind: 'reduce',
      reduce: checkReturning('The function', fn),
      finish: checkFinish(finish),
    }));
  }

  first(id: string, options: Pick<FirstFunction, 'bloom'> = {}): StreamBuilder {
    return this.#add(id, () => {
      checkOptions('first', options, ['bloom']);
      return { kind: 'first', bloom: options.bloom === undefined ? undefined : checkBloom(options.bloom) };
    });
  }

  process(id: string, fn: unknown): StreamBuilder {
    return this.#add(id, () => ({ kind: 'process', process: checkFunction('The function', fn) }));
  }
}

withUsage(WindowedBuilder.prototype, 'windowed');

export function windowStep(
  base: Inputs & { readonly id: string },
  given: unknown,
  options: WindowOptions<unknown>,
  fn: WindowFunction,
): WindowStep {
  const window = checkKind<WindowSpec>('The window', given, WINDOW_KINDS, "one such as tumbling('1m')");
  const isCount = window.kind === 'count';
  checkOptions(
    isCount ? 'A count window' : 'window',
    options,
    isCount ? [] : ['lateness', 'early', 'clock', 'trigger', 'evict'],
  );
  const { lateness = '0ms', evict } = options;
  const keeps =
    evict === undefined ? undefined : checkPredicate<Evictor<unknown>['keeps']>("The evictor's `keeps`", evict?.keeps);
  checkChoice("The evictor's `after`", evict?.after, [false, true]);
  const step: WindowStep = {
    kind: 'keyed',
    type: WINDOW,
    ...base,
    window,
    fn,
    clock: checkClock(options.clock),
    latenessMs: durationMs('`lateness`', lateness, 'not negative'),
    trigger: triggerOf(options, window),
    evictor: keeps && { after: evict!.after ?? false, keeps: keeps.bind(evict) },
  };
  if (step.clock === 'wall' && step.latenessMs > 0) {
    throw new MillraceError('No record is late by the wall clock, so such a window takes no `lateness`.');
  }
  if (window.kind === 'cumulative' && (options.trigger ?? evict) !== undefined) {
    throw new MillraceError('A cumulative window fires at each step, and takes no `trigger` or `evict`.');
  }
  checkRanks(step);
  if (fn.kind === 'first') checkFirst(step);
  else checkNames(step);
  if (step.clock === 'event' && !isCount) checkTimed('A window', step);
  return step;
}

function triggerOf({ early, trigger }: WindowOptions<unknown>, window: WindowSpec): Trigger | undefined {
  if (early !== undefined && trigger !== undefined) {
    throw new MillraceError('`early` is a trigger of its own. Give the window either that or `trigger`.');
  }
  if (early !== undefined) return earlyTrigger(durationMs('`early`', early, 'positive')) as Trigger;
  if (trigger === undefined) return undefined;
  if (typeof trigger?.kind !== 'string' || typeof trigger.onRecord !== 'function') {
    throw new MillraceError(
      `The trigger is ${show(trigger)}. Give it one such as triggers.count(10), or an object with \`kind\` and \`onRecord\`.`,
    );
  }
  if (trigger.kind === 'early') {
    throw new MillraceError("The kind 'early' stands for the option `early`. Give your trigger another `kind`.");
  }
  if (window.kind === 'session') checkFunction("The `onMerge` of a session's trigger", (trigger as Trigger).onMerge);
  return trigger as Trigger;
}

function checkFinish(finish: unknown): Finish | undefined {
  return finish === undefined ? undefined : checkFunction<Finish>('`finish`', finish);
}

function checkBloom(bloom: NonNullable<FirstFunction['bloom']>): FirstFunction['bloom'] {
  checkOptions('`bloom`', bloom, ['expected', 'error']);
  const { expected, error } = bloom;
  // One tiny filter validates `error` without allocating the real ones.
  new BloomFilter({ expected: 1, error });
  if (checkCount('`expected`', expected) <= MAX_BLOOM_KEYS) return { expected, error };
  throw new MillraceError(`\`expected\` is ${expected}. Give it the keys of one window, up to ${MAX_BLOOM_KEYS}.`);
}

function checkFirst({ window, trigger, evictor }: WindowStep): void {
  if (!isAligned(window) || window.kind === 'cumulative') {
    throw new MillraceError(
      '`first` needs a tumbling, sliding or calendar window. For others, use `process` with a TTL.',
    );
  }
  if (trigger !== undefined || evictor !== undefined) {
    throw new MillraceError('`first` passes records on at once, so its window takes no `early`, `trigger` or `evict`.');
  }
}

/** A window that keeps its records aggregates them when it fires, and so without their times. */
function checkRanks(step: WindowStep): void {
  const { window, evictor } = step;
  const [name] = Object.entries(columnsOf(step)).find(([, column]) => ranksByTime(column)) ?? [];
  if (name === undefined || (evictor === undefined && !(window.kind === 'count' && window.size > window.every))) return;
  throw new MillraceError(
    `The aggregate ${show(name)} cannot see event time in this window. Name the records' own time: { by: 'at' }.`,
  );
}

function checkNames(step: WindowStep): void {
  const { fn, key } = step;
  const row = fn.kind === 'aggregate' ? ['start', 'end', 'final'] : [];
  const hasWindowArgument = !('finish' in fn) || fn.finish !== undefined;
  const clash =
    clashIn([...row, ...key, ...Object.keys(columnsOf(step))]) ??
    (hasWindowArgument ? clashIn(['start', 'end', 'watermark', ...key]) : undefined);
  if (clash === undefined) return;
  throw new MillraceError(
    `A window's row would have two fields named ${show(clash)}: it holds the key fields, ` +
      `${(row.length > 0 ? row : ['start', 'end', 'watermark']).join(', ')} and the aggregates. Rename one.`,
  );
}

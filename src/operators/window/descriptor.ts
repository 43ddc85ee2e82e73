import { type CountSpec, isAligned, type SessionSpec } from '../../contracts/windows.js';
import type { OperatorType, Partitioning, Upserts } from '../../plan/descriptor.js';
import type { Operator, OperatorContext } from '../../plan/operator.js';
import { foldVersions, namedAggregates, readsOf, takeOnlyNumbers } from '../shared/aggregates.js';
import { fieldCheckOf } from '../shared/aggregation.js';
import { onClock } from '../shared/wall-clock.js';
import { AlignedWindowOperator } from './aligned/aligned-window.js';
import { alignedWindowsOf } from './aligned/bounds.js';
import { Combiner } from './aligned/combiner.js';
import { CumulativeOperator } from './aligned/cumulative.js';
import { misfitWith } from './changed-aggregates.js';
import { CountWindowOperator } from './count-window.js';
import { partitioningByMember, withSpreadDistinct } from './distinct/spread.js';
import { FirstOperator } from './first.js';
import { describeWindow, type WindowLayout, type WindowSchema, windowSettingsOf } from './schema.js';
import { SessionOperator } from './sessions.js';
import { columnsOf, type FirstFunction, firesOnce, hasOnlyBuiltIns, type WindowStep } from './step.js';
import { TriggeredWindowOperator } from './triggered-window.js';

export const WINDOW: OperatorType<WindowStep> = {
  name: 'window',
  kind: 'window',
  lower: withSpreadDistinct,
  describe(step) {
    const { window, fn, clock, partOf: declared = step } = step;
    const settings = windowSettingsOf(declared);
    const storage = storageOf(step);
    const memberFlag = fn.kind === 'first' ? fn.memberFlag : undefined;
    const isInEventTime = clock === 'event' && window.kind !== 'count';
    const aggregates = declared.fn.kind === 'aggregate' ? namedAggregates(declared.fn.columns) : undefined;
    const reads = readsOf(columnsOf(declared));
    const isCombinable =
      ['windows', 'panes', 'totals'].includes(storage) && isInEventTime && takeOnlyNumbers(columnsOf(step));
    return {
      schema: {
        settings,
        description: describeWindow(settings, aggregates),
        layout: { storage, member: memberFlag?.column } satisfies WindowLayout,
        ...(memberFlag ? { reads: reads.filter(({ name }) => name === memberFlag.column) } : { aggregates, reads }),
      },
      misfitWith: (stored) => misfitWith(stored as WindowSchema, step),
      versions: foldVersions(columnsOf(step)),
      create(context) {
        // Sessions are stored in one of two ways, and stay in theirs when folds are added or removed.
        const layout = window.kind === 'session' ? (context.stored as WindowSchema | undefined)?.layout : undefined;
        return Object.assign(
          onClock(clock, context, (own) => operatorFor(layout?.storage ?? storage, step, own)),
          { layout },
        );
      },
      partitioning: {
        checkPushed: () => fieldCheckOf(columnsOf(declared)),
        ...(memberFlag && partitioningByMember(step, memberFlag)),
        ...(isInEventTime && { judgeLateness: () => latenessJudgeOf(step) }),
        ...(isCombinable && {
          combiner: (options) => new Combiner(columnsOf(step), alignedWindowsOf(window)!, options),
        }),
      },
      time: {
        isOnWallClock: clock === 'wall',
        waitsForWatermark: isInEventTime && fn.kind !== 'first',
        expiresByWatermark: isInEventTime,
        isClosedByEnd: isInEventTime,
      },
      upserts: { gives: upsertsOf(step), needs: () => (declared.fn.kind === 'first' ? 'all' : 'last') },
      keepsEmitted: 'process' in fn || ('finish' in fn && fn.finish !== undefined),
      state: { hasOtherKeys: settings.bloom !== undefined },
      words: {
        unbounded: {
          states: window.kind === 'count' ? ['the count window of each key'] : [],
          remedy: 'Unless the keys are few, count in `process`, in a state with a `ttl`.',
        },
        unkept: 'the open windows of',
        hotKeyRemedy: 'Use built-in aggregates over a plain window, which are combined before the shuffle',
      },
    };
  },
};

function storageOf(step: WindowStep): WindowLayout['storage'] {
  const { window, fn, trigger, evictor } = step;
  if (fn.kind === 'first') return 'keys';
  if (window.kind === 'count') return 'counts';
  if (firesOnce(step)) {
    if (window.kind === 'session' && hasOnlyBuiltIns(step)) return 'sessions';
    if (window.kind === 'cumulative') return 'totals';
    if (window.kind === 'sliding' && window.sizeMs > window.everyMs) return 'panes';
    if (window.kind === 'sliding' ? window.sizeMs === window.everyMs : isAligned(window)) return 'windows';
  }
  if (isAligned(window) && evictor === undefined && (trigger?.kind ?? 'early') === 'early') {
    return fn.kind === 'aggregate' || fn.kind === 'reduce' ? 'rows' : 'lists';
  }
  return (fn.kind === 'aggregate' || fn.kind === 'reduce') && evictor === undefined ? 'accumulators' : 'records';
}

function operatorFor(storage: WindowLayout['storage'], step: WindowStep, context: OperatorContext): Operator {
  if (storage === 'keys') return new FirstOperator(step, step.fn as FirstFunction, context);
  if (storage === 'counts') return new CountWindowOperator(step, step.window as CountSpec, context);
  if (storage === 'sessions') return new SessionOperator(step, step.window as SessionSpec, context);
  if (storage === 'totals') return new CumulativeOperator(step, context);
  if (storage === 'accumulators' || storage === 'records') return new TriggeredWindowOperator(step, context);
  return new AlignedWindowOperator(step, context, storage);
}

/** Judges lateness upstream. Sessions, and records that are late for only some windows, are left to the operator. */
function latenessJudgeOf({ window, latenessMs }: WindowStep): ReturnType<NonNullable<Partitioning['judgeLateness']>> {
  const aligned = alignedWindowsOf(window);
  return (time, watermark) => {
    if (aligned === undefined) return 'undecided';
    if (aligned.firstClosing(time) + latenessMs > watermark && aligned.lastClosing(time) >= time) return 'on time';
    return Math.max(aligned.lastClosing(time), Math.floor(time)) + latenessMs <= watermark ? 'late' : 'undecided';
  };
}

/**
 * Says whether later firings replace earlier ones. They do not with an evictor that runs after the function or with a
 * count trigger, since each firing then covers different records, as in a sliding window.
 */
function upsertsOf({ fn, trigger, evictor, latenessMs, window, key }: WindowStep): Upserts | undefined {
  if (fn.kind === 'first' || (trigger === undefined && latenessMs === 0)) return undefined;
  if (evictor !== undefined && (evictor.after || trigger?.kind === 'count')) return undefined;
  const areCertain = (trigger?.kind ?? 'early') === 'early' && fn.kind === 'aggregate' && !fn.finish;
  return { mergesBy: window.kind === 'session' ? key : undefined, areCertain };
}

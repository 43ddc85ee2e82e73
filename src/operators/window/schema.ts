/** A window's part of its schema, which is a stored format. */

import { durationText } from '../../base/duration.js';
import type { AlignedSpec, CountSpec, PeriodSpec, WindowSpec } from '../../contracts/windows.js';
import type { ClockName } from '../../plan/logical.js';
import type { NamedAggregate, Schema } from '../../plan/stored/schema.js';
import { aggregatesText } from '../shared/aggregates.js';
import { clockText, signedText } from '../shared/words.js';
import type { FirstFunction, WindowFunction, WindowStep } from './step.js';

export type WindowSchema = Schema<WindowSettings, WindowLayout>;

type StoredPeriod =
  | Extract<PeriodSpec, { kind: 'tumbling' }>
  | { readonly kind: 'calendar'; readonly unit: string; readonly zone: string };

/** A window's spec without its functions. A session whose gap is a function has no `gapMs`. */
export type StoredWindow =
  | StoredPeriod
  | Extract<AlignedSpec, { kind: 'sliding' }>
  | CountSpec
  | { readonly kind: 'cumulative'; readonly period: StoredPeriod; readonly step: StoredPeriod }
  | { readonly kind: 'session'; readonly gapMs: number | undefined };

export interface WindowSettings {
  readonly window: StoredWindow;
  readonly clock: ClockName;
  readonly latenessMs: number;
  /** The trigger's `kind`. */
  readonly trigger: string | undefined;
  readonly hasEvictor: boolean;
  readonly fn: WindowFunction['kind'];
  readonly bloom: FirstFunction['bloom'];
}

export interface WindowLayout {
  /**
   * What the step stores, which also picks its operator:
   * - `keys`: the keys that each window has seen, for `first`.
   * - `counts`: each key's latest records or accumulator, for a count window.
   * - `sessions`, `windows`, `panes`: built-in or plain aggregates, for a window that fires once.
   * - `totals`: the panes and running totals of cumulative aggregates that fire once.
   * - `rows`, `lists`: a table for each aligned window of any other kind, unless it has a trigger or an evictor.
   * - `accumulators`, `records`: each key's windows with their triggers, for any other.
   */
  readonly storage:
    | 'keys'
    | 'counts'
    | 'sessions'
    | 'windows'
    | 'panes'
    | 'totals'
    | 'rows'
    | 'lists'
    | 'accumulators'
    | 'records';
  /** For a part of a split window, this names the `distinct` whose member is the last field of its keys. */
  readonly member?: string | undefined;
}

export function windowSettingsOf({ window, clock, latenessMs, trigger, evictor, fn }: WindowStep): WindowSettings {
  return {
    window: boundsOf(window),
    clock,
    latenessMs,
    trigger: trigger?.kind,
    hasEvictor: evictor !== undefined,
    fn: fn.kind,
    bloom: fn.kind === 'first' ? fn.bloom : undefined,
  };
}

export function describeWindow(
  { window, clock, latenessMs, trigger, hasEvictor, fn, bloom }: WindowSettings,
  aggregates: readonly NamedAggregate[] | undefined,
): string {
  const options = [
    clockText(clock),
    latenessMs > 0 ? ` lateness ${durationText(latenessMs)}` : '',
    trigger === undefined ? '' : ` trigger ${trigger}`,
    hasEvictor ? ' with an evictor' : '',
  ];
  const filter = bloom ? ` by a Bloom filter for ${bloom.expected} at ${bloom.error}` : '';
  return `${boundsText(window)}${options.join('')}: ${aggregates ? aggregatesText(aggregates) : fn + filter}`;
}

export function boundsOf(spec: WindowSpec): StoredWindow {
  if (spec.kind === 'cumulative')
    return { ...spec, period: boundsOf(spec.period) as StoredPeriod, step: boundsOf(spec.step) as StoredPeriod };
  if (spec.kind === 'calendar') return { kind: spec.kind, unit: spec.unit, zone: spec.zone };
  return spec.kind === 'session'
    ? { kind: spec.kind, gapMs: typeof spec.gap === 'number' ? spec.gap : undefined }
    : { ...spec };
}

export function boundsText(window: StoredWindow): string {
  if (window.kind === 'cumulative') {
    const { period, step } = window;
    return `cumulative(${boundsText(period)}, every ${step.kind === 'calendar' ? step.unit : durationText(step.sizeMs)})`;
  }
  if (window.kind === 'calendar') return `calendar(${window.unit}, ${window.zone})`;
  if (window.kind === 'count') return `countWindow(${window.size}, every ${window.every})`;
  if (window.kind === 'session')
    return `session(${window.gapMs === undefined ? 'a function' : durationText(window.gapMs)})`;
  const every = window.kind === 'sliding' ? `, every ${durationText(window.everyMs)}` : '';
  const offset = window.offsetMs === 0 ? '' : `, offset ${signedText(window.offsetMs)}`;
  return `${window.kind}(${durationText(window.sizeMs)}${every}${offset})`;
}

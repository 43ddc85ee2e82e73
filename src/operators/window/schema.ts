/** A window's part of its schema, which is a stored format. */

import { durationText } from '../../base/duration.js';
import type { AlignedSpec, CountSpec, WindowSpec } from '../../contracts/windows.js';
import type { ClockName } from '../../plan/logical.js';
import type { Schema } from '../../plan/stored/schema.js';
import { aggregatesText, type NamedAggregate, namedAggregates } from '../shared/aggregates.js';
import { clockText, signedText } from '../shared/words.js';
import type { FirstFunction, WindowFunction, WindowStep } from './step.js';

export type WindowSchema = Schema<WindowSettings, WindowLayout>;

export interface WindowSettings {
  /** The window's spec without its functions. A session whose gap is a function has no `gapMs`. */
  readonly window:
    | Exclude<AlignedSpec, { kind: 'calendar' }>
    | CountSpec
    | { readonly kind: 'calendar'; readonly unit: string; readonly zone: string }
    | { readonly kind: 'session'; readonly gapMs: number | undefined };
  readonly clock: ClockName;
  readonly latenessMs: number;
  /** The trigger's `kind`. */
  readonly trigger: string | undefined;
  readonly hasEvictor: boolean;
  readonly fn: WindowFunction['kind'];
  readonly aggregates: readonly NamedAggregate[] | undefined;
  readonly bloom: FirstFunction['bloom'];
}

export interface WindowLayout {
  /**
   * What the step stores, which also picks its operator:
   * - `keys`: the keys that each window has seen, for `first`.
   * - `counts`: each key's latest records or accumulator, for a count window.
   * - `sessions`, `windows`, `panes`: built-in or plain aggregates, for a window that fires once.
   * - `rows`, `lists`: a table for each aligned window of any other kind, unless it has a trigger or an evictor.
   * - `accumulators`, `records`: each key's windows with their triggers, for any other.
   */
  readonly storage:
    | 'keys'
    | 'counts'
    | 'sessions'
    | 'windows'
    | 'panes'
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
    aggregates: fn.kind === 'aggregate' ? namedAggregates(fn.columns) : undefined,
    bloom: fn.kind === 'first' ? fn.bloom : undefined,
  };
}

export function describeWindow({
  window,
  clock,
  latenessMs,
  trigger,
  hasEvictor,
  fn,
  aggregates,
  bloom,
}: WindowSettings): string {
  const options = [
    clockText(clock),
    latenessMs > 0 ? ` lateness ${durationText(latenessMs)}` : '',
    trigger === undefined ? '' : ` trigger ${trigger}`,
    hasEvictor ? ' with an evictor' : '',
  ];
  const filter = bloom ? ` by a Bloom filter for ${bloom.expected} at ${bloom.error}` : '';
  return `${boundsText(window)}${options.join('')}: ${aggregates ? aggregatesText(aggregates) : fn + filter}`;
}

function boundsOf(spec: WindowSpec): WindowSettings['window'] {
  if (spec.kind === 'calendar') return { kind: spec.kind, unit: spec.unit, zone: spec.zone };
  return spec.kind === 'session'
    ? { kind: spec.kind, gapMs: typeof spec.gap === 'number' ? spec.gap : undefined }
    : { ...spec };
}

function boundsText(window: WindowSettings['window']): string {
  if (window.kind === 'calendar') return `calendar(${window.unit}, ${window.zone})`;
  if (window.kind === 'count') return `countWindow(${window.size}, every ${window.every})`;
  if (window.kind === 'session')
    return `session(${window.gapMs === undefined ? 'a function' : durationText(window.gapMs)})`;
  const every = window.kind === 'sliding' ? `, every ${durationText(window.everyMs)}` : '';
  const offset = window.offsetMs === 0 ? '' : `, offset ${signedText(window.offsetMs)}`;
  return `${window.kind}(${durationText(window.sizeMs)}${every}${offset})`;
}

/** `process`: the user's own functions, with state and timers for each key. */
import type { ClockName, OperatorStep, Order, TtlSpec, VersionSpec } from '../../plan/logical.js';
import type { AggregatorSpec } from '../shared/aggregates.js';

export type SlotSpec =
  | { readonly kind: 'timer'; readonly clock: ClockName; readonly ttl?: undefined }
  | ({ readonly ttl: TtlSpec | undefined } & (
      | (VersionSpec & { readonly kind: 'value' | 'map' })
      | (VersionSpec & { readonly kind: 'list'; readonly max: number })
      | (VersionSpec & { readonly kind: 'reducing'; readonly reduce: (a: unknown, b: unknown) => unknown })
      | { readonly kind: 'aggregating'; readonly of: AggregatorSpec }
    ));

export type Callback = (subject: unknown, context: unknown, emit: (record: unknown) => void) => unknown;

export interface ProcessStep extends OperatorStep {
  readonly state: Readonly<Record<string, SlotSpec>>;
  /** The names of its broadcast tables, in the order of their inputs. */
  readonly broadcast: readonly string[];
  readonly order: Order;
  readonly onRecord: Callback;
  readonly onTimer: Callback | undefined;
}

export function waitsForWatermark({ order, state }: ProcessStep): boolean {
  return order === 'event' || Object.values(state).some((slot) => slot.kind === 'timer' && slot.clock === 'event');
}

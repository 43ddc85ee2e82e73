/** The words that the descriptions of several operators share. */
import { durationText } from '../../base/duration.js';
import type { ClockName, Order, TtlSpec } from '../../plan/logical.js';

/** What a start from the kept tables alone would lack of a step in event order. */
export const WAITING_RECORDS = 'the records that wait for the watermark in';

export function orderText(order: Order): string {
  return order === 'event' ? ' in event order' : '';
}

export function clockText(clock: ClockName): string {
  return clock === 'wall' ? ' on the wall clock' : '';
}

export function ttlText(ttl: TtlSpec | undefined): string {
  return ttl === undefined ? '' : `, ttl ${durationText(ttl.ttlMs)}${clockText(ttl.clock)}`;
}

export function signedText(ms: number): string {
  return `${ms < 0 ? '-' : ''}${durationText(Math.abs(ms))}`;
}

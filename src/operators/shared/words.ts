/** The words that the descriptions of several operators share. */
import { durationText } from '../../base/duration.js';
import type { ClockName, Order, TtlSpec } from '../../plan/logical.js';

/** Names the state that a step in event order would lose if the job started from its kept tables alone. */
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

export function joinText(keepsLeft: boolean, keepsRight: boolean = false): string {
  return `${keepsLeft ? (keepsRight ? 'full ' : 'left ') : keepsRight ? 'right ' : ''}join`;
}

export function signedText(ms: number): string {
  return `${ms < 0 ? '-' : ''}${durationText(Math.abs(ms))}`;
}

import type { Service } from '../../../base/outage-retry.js';
import type { ConnectorContext } from '../../../contracts/connector.js';
import type { Message } from './message.js';
import type { Outlet } from './outlet.js';

/** What both kinds of sink are made from. */
export interface Target<T> {
  readonly topic: string;
  readonly service: Service;
  readonly maxMessageBytes: number;
  messageOf(record: T, now: number): Message;
  /** The outlet closes by itself when the signal aborts. */
  connect(signal: AbortSignal): Outlet;
}

const MAX_BUFFER_BYTES = 8 * 1024 * 1024;

export function bufferBytesOf({ bufferBytes }: ConnectorContext): number {
  return Math.min(bufferBytes, MAX_BUFFER_BYTES);
}

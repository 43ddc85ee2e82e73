import type { Service } from '../../../base/async/outage-retry.js';
import type { ConnectorContext } from '../../../contracts/connector.js';
import type { LogWriter } from '../stored/log.js';
import type { Outlet } from './outlet.js';
import type { Limits } from './sender.js';

/** What both kinds of sink are made from. */
export interface Target<T> extends Limits {
  readonly topic: string;
  readonly service: Service;
  addMessage(log: LogWriter, record: T, now: number): void;
  /** The outlet closes by itself when the signal aborts. */
  connect(signal: AbortSignal): Outlet;
}

const MAX_BUFFER_BYTES = 8 * 1024 * 1024;

export function bufferBytesOf({ bufferBytes }: ConnectorContext): number {
  return Math.min(bufferBytes, MAX_BUFFER_BYTES);
}

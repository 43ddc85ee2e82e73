/** Asking the dashboard's server. */
import type { Status } from '../../monitor/types.js';

export interface Snapshot {
  readonly name: string;
  readonly startedAt: number;
  /** By the job's clock, which the browser's may not agree with. */
  readonly now: number;
  readonly status: Status;
}

/** The server answered, and said why not. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly code: number,
  ) {
    super(message);
  }
}

const STATUS_TIMEOUT_MS = 10_000;

export async function get<T>(path: string, signal: AbortSignal = AbortSignal.timeout(STATUS_TIMEOUT_MS)): Promise<T> {
  const response = await fetch(`api/${path}`, { signal });
  if (response.ok) return (await response.json()) as T;
  // A proxy's error page is of no use as text.
  const isOwn = response.headers.get('content-type')?.startsWith('text/plain');
  const message = isOwn ? (await response.text()).trim() : `The server answered with status ${response.status}.`;
  throw new Refusal(message, response.status);
}

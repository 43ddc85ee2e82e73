/** While a connector's service is down, the connector applies backpressure, retries, and finally fails. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Duration, durationMs } from '../duration.js';
import { MillraceError } from '../errors.js';
import { type Backoff, backoffMs } from './backoff.js';
import { reportOutage } from './outages.js';

export interface OutageOptions {
  /** How long to keep trying while the service is away, before the job restarts. The default is `'1m'`. */
  retryFor?: Duration;
}

export interface Service {
  /** The name in messages, such as `PostgreSQL at db:5432`. It must hold no secret. */
  readonly name: string;
  readonly retryForMs: number;
  /** The secrets to redact, since error messages may quote them. It is a function so that `inspect` hides them. */
  secrets(): readonly (string | undefined)[];
  /** Returns advice for an error that a retry would not fix, or undefined if the error may be transient. */
  adviceOn(error: unknown): string | undefined;
  /** The signal of the job's attempt, if `outlasting` is given one that is derived from it. */
  readonly owner?: AbortSignal | undefined;
}

const BACKOFF: Backoff = { firstMs: 50, maxMs: 2000, jitter: 0.5 };
/** A connection that only had to be opened again is no outage. */
const FIRST_REPORTED_RETRY = 2;

export function retryForMsOf({ retryFor = '1m' }: OutageOptions): number {
  return durationMs('`retryFor`', retryFor, 'not negative');
}

/**
 * `attempt` must be repeatable, and must end by itself if the service is silent. `action` follows "Cannot". An outage
 * ends in an error with a cause, which restarts the job. A refusal has none, and a `MillraceError` passes as it is.
 */
export async function outlasting<T>(
  service: Service,
  action: string,
  signal: AbortSignal,
  attempt: () => Promise<T>,
): Promise<T> {
  const id = Symbol();
  let giveUpAt: number | undefined;
  try {
    for (let retry = 0; ; retry++) {
      signal.throwIfAborted();
      try {
        return await attempt();
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof MillraceError) throw error;
        const message = describe(error, service);
        const advice = service.adviceOn(error);
        if (advice !== undefined)
          throw new MillraceError(`Cannot ${action}: ${service.name} refused (${message}). ${advice}`);
        giveUpAt ??= performance.now() + service.retryForMs;
        if (performance.now() >= giveUpAt) {
          const problem = `Cannot ${action}: ${service.name} has been failing for ${service.retryForMs} ms (${message}).`;
          // The cause is a new error, because a client's own may hold its settings.
          const cause = new Error(message);
          throw new MillraceError(
            `${problem} Check the service and the network, or raise \`retryFor\`.`,
            {},
            { cause },
          );
        }
        if (retry >= FIRST_REPORTED_RETRY)
          reportOutage(id, `Cannot ${action}: ${service.name} is failing (${message}).`, service.owner ?? signal);
      }
      // Only an abort rejects, and the next turn throws its reason.
      await sleep(backoffMs(BACKOFF, retry), undefined, { signal }).catch(() => {});
    }
  } finally {
    reportOutage(id, undefined);
  }
}

function describe(error: unknown, service: Service): string {
  const { message, code } = Object(error) as NodeJS.ErrnoException;
  return redacted(String(message || code || error), service.secrets());
}

/** A service's message as one short line, without any of the secrets. */
export function redacted(text: string, secrets: readonly (string | undefined)[]): string {
  return secrets
    .flatMap((secret) => (secret ? [secret, encodeURIComponent(secret)] : []))
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, '***'), text)
    .replace(/\p{Cc}+/gu, ' ')
    .slice(0, 300);
}

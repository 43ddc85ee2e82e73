/** What can go wrong with a request, and which of it is worth another try. */
import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from '../../base/async/backoff.js';

/** `code` is the protocol's name for the error where there is one, such as `NOT_COORDINATOR`. */
export class Fault extends Error {
  constructor(
    readonly code: string,
    detail?: string,
  ) {
    super(detail === undefined ? code : `${code}: ${detail}`);
  }
}

interface ClientError {
  readonly message?: string;
  readonly code?: string;
  readonly apiId?: string;
  readonly errors?: readonly ClientError[];
  readonly cause?: ClientError;
}

const ACCESS = 'Give the user the rights that docs/kafka-operations.md lists.';
const SIGN_IN = 'Check `sasl`.';
const ADVICE: Readonly<Record<string, string>> = {
  NO_SUCH_TOPIC: 'Create the topic, or mend its name.',
  INVALID_TOPIC_EXCEPTION: 'Check the name of the topic.',
  TOPIC_AUTHORIZATION_FAILED: ACCESS,
  GROUP_AUTHORIZATION_FAILED: ACCESS,
  CLUSTER_AUTHORIZATION_FAILED: `Before Kafka 2.8, an at-least-once sink needs IdempotentWrite on the cluster. ${ACCESS}`,
  TRANSACTIONAL_ID_AUTHORIZATION_FAILED: ACCESS,
  SASL_AUTHENTICATION_FAILED: SIGN_IN,
  UNSUPPORTED_SASL_MECHANISM: SIGN_IN,
  ILLEGAL_SASL_STATE: SIGN_IN,
  PLT_KFK_AUTHENTICATION: SIGN_IN,
  TLS: 'Check `tls`, and that the port is that of a listener of the same kind.',
  UNSUPPORTED_VERSION: 'Millrace needs Kafka 2.5 or later.',
  UNKNOWN_MEMBER_ID: 'The group has members. Name one that no consumer uses.',
  INVALID_TRANSACTION_TIMEOUT: "Lower `transactionTimeout` to the brokers' transaction.max.timeout.ms.",
  MESSAGE_TOO_LARGE: "Set `maxMessageBytes` to the topic's max.message.bytes, or raise that.",
  RECORD_LIST_TOO_LARGE: "Lower `maxMessageBytes`, or raise the topic's segment.bytes.",
  INVALID_RECORD: 'A compacted topic takes only messages with a `key`. Check that, and any rules of the topic.',
  INVALID_TIMESTAMP:
    "A message's `time` is too far from the brokers' clock. From Kafka 4 on, a topic takes none that is over an hour ahead. Set `maxTimeAhead: '0s'` (in SQL, 'sink.max-time-ahead') to send such messages with the present time, or raise the topic's message.timestamp.after.max.ms. If the time is too old, raise its message.timestamp.before.max.ms. Then start the job again: nothing is lost.",
  UNSUPPORTED_COMPRESSION_TYPE: 'Choose another `compression`.',
};

export function adviceOn(error: unknown): string | undefined {
  return error instanceof Fault ? ADVICE[error.code] : undefined;
}

export function isFault(error: unknown, ...codes: readonly string[]): error is Fault {
  return error instanceof Fault && codes.includes(error.code);
}

/** The client nests what matters in causes and lists. The result keeps none of its objects, which hold settings. */
export function faultOf(error: unknown): Fault {
  if (error instanceof Fault) return error;
  const chain = flatten(Object(error));
  const own = chain.find((each) => each instanceof Fault);
  if (own !== undefined) return own;
  // When one partition of a request is at fault, the others say only that they were not tried.
  const ids = chain.flatMap(({ apiId }) => (apiId && apiId !== 'OPERATION_NOT_ATTEMPTED' ? [apiId] : []));
  if (ids.length > 0) return new Fault(ids.find((id) => id in ADVICE) ?? ids[0]!);
  const { code = 'FAILED', message } = chain.at(-1)!;
  if (isCertificateCode(code) || message === 'Broker requires TLS.') return new Fault('TLS', message);
  return new Fault(code, message);
}

export function isCertificateCode(code: string): boolean {
  return /CERT|^UNABLE_TO_|^ERR_SSL_/.test(code);
}

function flatten(error: ClientError): ClientError[] {
  return [error, ...[...(error.errors ?? []), ...(error.cause ? [error.cause] : [])].flatMap(flatten)];
}

const BUSY = ['CONCURRENT_TRANSACTIONS', 'UNSTABLE_OFFSET_COMMIT', 'COORDINATOR_LOAD_IN_PROGRESS'];
const LONGEST_BUSY_WAIT_MS = 1000;

/** A healthy coordinator says that it is busy until it has finished the transaction before. That is no outage. */
export async function whenNotBusy<T>(signal: AbortSignal, request: () => Promise<T>): Promise<T> {
  for (let retry = 0; ; retry++) {
    const waitMs = backoffMs({ firstMs: 4, maxMs: Infinity, factor: 1.5 }, retry);
    try {
      return await request();
    } catch (error) {
      if (!isFault(error, ...BUSY) || waitMs > LONGEST_BUSY_WAIT_MS) throw error;
    }
    await sleep(waitMs, undefined, { signal });
  }
}

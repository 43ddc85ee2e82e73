/**
 * Signs and sends requests to one bucket, and tries again while a fault may pass. An outage ends in an error with a
 * cause, which restarts a job. A refusal has no cause.
 */
import { setMaxListeners } from 'node:events';
import { unlessAborted } from '../../base/async/abort.js';
import { outlasting, redacted, type Service } from '../../base/async/outage-retry.js';
import { MillraceError } from '../../base/errors.js';
import { PROXY_REFUSED } from './agents.js';
import { type Credentials, credentialsOf } from './credentials.js';
import { digestsOf } from './digests.js';
import { exchange, type HttpReply, isSuccess } from './http.js';
import type { Keys, S3Settings } from './settings.js';
import { faultOf } from './xml.js';

export interface S3Request {
  /** What follows "Cannot" in a message. */
  readonly action: string;
  readonly method: 'GET' | 'PUT' | 'POST' | 'DELETE';
  /** Left out for a request to the bucket itself. */
  readonly key?: string;
  readonly query?: Readonly<Record<string, string>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Uint8Array;
  /** Set on the request that begins an object, which says how it is encrypted. */
  readonly beginsObject?: boolean;
  /** Whether a reply of success says all that it should. One that does not is a fault that may pass. */
  isWhole?(reply: HttpReply): boolean | Promise<boolean>;
}

export interface ClientOptions {
  /** Ends the calls in flight and all later ones, with its reason. */
  readonly signal?: AbortSignal | undefined;
  /** An attempt fails once no byte has moved for this long, so a large file may take as long as it needs. */
  readonly stallMs?: number | undefined;
}

const STALL_MS = 15_000;

const CHECK_KEYS = 'Check the access key, the secret key and the session token, and what they are allowed to do.';
const CHECK_ENDPOINT = 'Check that the endpoint is that of an S3 service, and that it and the region suit the bucket.';
const USE_VIRTUAL = "Set the S3 option addressing, or MILLRACE_S3_ADDRESSING, to 'virtual'.";
const FIXES: ReadonlyMap<string, string> = new Map([
  ['NoSuchBucket', 'The bucket does not exist. Create it, or correct its name.'],
  ['ExpiredToken', 'The session token has expired. Give a new one, or use a profile or a role, which are renewed.'],
  ['InvalidToken', CHECK_KEYS],
  ['AccessDenied', `${CHECK_KEYS} The bucket's policy may also demand the S3 option encryption.`],
  ['RequestTimeTooSkewed', 'Set the clock of this machine.'],
  ['KeyTooLongError', 'Use a shorter prefix or name.'],
  ['EntityTooLarge', 'Write smaller files.'],
  ['NotImplemented', 'Use a service that supports conditional writes and version 2 listings.'],
  ['SecondLevelDomainForbidden', USE_VIRTUAL],
  ['PathStyleDomainForbidden', USE_VIRTUAL],
]);
/** These come with a status of 400. The last two say that the bytes were damaged on the way. */
const PASSING = new Set(['RequestTimeout', 'BadDigest', 'XAmzContentSHA256Mismatch']);
const EXPIRED = new Set(['ExpiredToken', 'TokenRefreshRequired']);

export class S3Client {
  // Private at run time too, so that no inspection shows them. The cache's keys hold the secret.
  readonly #settings: S3Settings;
  readonly #credentials: Credentials;
  readonly #signingKeys = new Map<string, ArrayBuffer>();
  /** The keys in use and those before them, with which a request may still be in flight. */
  #recentKeys: readonly Keys[] = [];
  private readonly service: Service;
  private readonly signal: AbortSignal;
  private readonly stallMs: number;

  constructor(settings: S3Settings, { signal, stallMs = STALL_MS }: ClientOptions) {
    this.#settings = settings;
    this.#credentials = credentialsOf(settings);
    this.stallMs = stallMs;
    const { endpoint, retryForMs } = settings;
    this.service = { name: `S3 at ${endpoint}`, retryForMs, secrets: () => this.secrets(), adviceOn, owner: signal };
    // Every request in flight listens, and past ten listeners the caller's own signal would print a warning.
    this.signal = AbortSignal.any(signal ? [signal] : []);
    setMaxListeners(0, this.signal);
  }

  /** The first reply that another attempt would not change. After an abort, throws the signal's reason. */
  async send(request: S3Request): Promise<HttpReply> {
    const encryption = request.beginsObject ? this.#settings.encryptionHeaders : {};
    const headers = { ...request.headers, ...encryption, ...(await digestsOf(request.body)) };
    return outlasting(this.service, request.action, this.signal, async () => {
      const keys = await unlessAborted(this.#credentials.current(), this.signal);
      if (keys !== this.#recentKeys[0]) this.#recentKeys = [keys, ...this.#recentKeys.slice(0, 1)];
      const reply = await this.attempt({ ...request, headers }, keys);
      if (isSuccess(reply)) {
        if ((await request.isWhole?.(reply)) !== false) return reply;
        throw new Error(`${this.describe(reply)}: the reply is cut short, or does not confirm the request`);
      }
      if (mayPass(reply) || (hasExpired(keys, reply) && this.#credentials.discard(keys))) {
        throw new Error(this.describe(reply));
      }
      return reply;
    });
  }

  refusal(action: string, reply: HttpReply): MillraceError {
    const isDenied = reply.status === 401 || reply.status === 403;
    const fix = FIXES.get(faultOf(reply.body).code) ?? (isDenied ? CHECK_KEYS : CHECK_ENDPOINT);
    return new MillraceError(`Cannot ${action}: ${this.endpoint} refused (${this.describe(reply)}). ${fix}`);
  }

  malformed(action: string): MillraceError {
    return new MillraceError(`Cannot ${action}: ${this.endpoint} gave no valid listing. ${CHECK_ENDPOINT}`);
  }

  get endpoint(): string {
    return this.#settings.endpoint;
  }

  private async attempt({ method, key, query = {}, headers, body }: S3Request, keys: Keys): Promise<HttpReply> {
    const { bucketUrl, region, proxy } = this.#settings;
    const { accessKeyId, secretAccessKey, sessionToken } = keys;
    const path = (key?.split('/') ?? []).map((name) => `/${escaped(name)}`).join('');
    const search = Object.entries(query).map(([name, value]) => `${name}=${escaped(value)}`);
    // It gains an entry a day, and one at each renewal.
    if (this.#signingKeys.size > 2) this.#signingKeys.clear();
    const { AwsV4Signer } = await import('aws4fetch');
    const signed = await new AwsV4Signer({
      ...{ accessKeyId, secretAccessKey, sessionToken, region, method, headers },
      service: 's3',
      cache: this.#signingKeys,
      url: `${bucketUrl}${path}${search.length > 0 ? '?' : ''}${search.join('&')}`,
    }).sign();
    return exchange({
      method,
      url: signed.url,
      headers: Object.fromEntries(signed.headers),
      body,
      proxy,
      expectsFile: method === 'GET' && key !== undefined,
      stallMs: this.stallMs,
      signal: this.signal,
    });
  }

  /** Services quote the request in some of their messages. */
  private describe({ status, body }: HttpReply): string {
    const { code, message } = faultOf(body);
    return redacted([`HTTP ${status}`, code, message].filter(Boolean).join(', '), this.secrets());
  }

  private secrets(): (string | undefined)[] {
    const secrets = this.#recentKeys.flatMap((keys) => [keys.accessKeyId, keys.secretAccessKey, keys.sessionToken]);
    return [...secrets, ...secrets.map((secret) => secret && escaped(secret))];
  }
}

function adviceOn(error: unknown): string | undefined {
  const { code = '' } = error as NodeJS.ErrnoException;
  if (code === PROXY_REFUSED) return "Check the proxy's user and password, and that it allows CONNECT to this service.";
  if (!/CERT|SIGNATURE/.test(code)) return undefined;
  return "Check the service's certificate. Name your own CA in NODE_EXTRA_CA_CERTS.";
}

/** 409 says that another conditional write to the key is under way. 501 says that a feature is missing for good. */
function mayPass({ status, body }: HttpReply): boolean {
  if (status === 400) return PASSING.has(faultOf(body).code);
  return status === 408 || status === 409 || status === 429 || (status >= 500 && status !== 501);
}

/** Some services forget keys that have expired, and then call them unknown. */
function hasExpired({ expiration }: Keys, { status, body }: HttpReply): boolean {
  if (status !== 400 && status !== 403) return false;
  return EXPIRED.has(faultOf(body).code) || (expiration !== undefined && expiration.getTime() <= Date.now());
}

/** Percent-encodes the text as the signature does, so that no service can read it another way. */
function escaped(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
}

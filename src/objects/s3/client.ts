/**
 * Signs and sends requests to one bucket, and tries again while a fault may pass. An outage ends in an error with a
 * cause, which restarts a job. A refusal has no cause.
 */
import { subtle } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsV4Signer } from 'aws4fetch';
import { backoffMs } from '../../base/backoff.js';
import { MillraceError } from '../../base/errors.js';
import { redacted } from '../../base/outage-retry.js';
import { exchange, type HttpReply, isSuccess } from './http.js';
import type { S3Settings } from './settings.js';
import { faultOf } from './xml.js';

export interface RetryPolicy {
  readonly attempts: number;
  /** Each wait is up to twice the last. */
  readonly firstWaitMs: number;
  readonly maxWaitMs: number;
  /** An attempt fails once no byte has moved for this long, so a large file may take as long as it needs. */
  readonly stallMs: number;
}

export interface S3Request {
  /** What follows "Cannot" in a message. */
  readonly action: string;
  readonly method: 'GET' | 'PUT' | 'POST' | 'DELETE';
  /** Left out for a request to the bucket itself. */
  readonly key?: string;
  readonly query?: Readonly<Record<string, string>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Uint8Array;
  /** Whether a reply of success says all that it should. One that does not is a fault that may pass. */
  isWhole?(reply: HttpReply): boolean | Promise<boolean>;
}

/** Waits for 6 to 11 seconds in all. */
const DEFAULT_RETRY: RetryPolicy = { attempts: 8, firstWaitMs: 100, maxWaitMs: 5000, stallMs: 15_000 };

const CHECK_KEYS = 'Check the access key, the secret key and the session token, and what they are allowed to do.';
const CHECK_ENDPOINT = 'Check that the endpoint is that of an S3 service, and that it and the region suit the bucket.';
const FIXES: ReadonlyMap<string, string> = new Map([
  ['NoSuchBucket', 'The bucket does not exist. Create it, or correct its name.'],
  ['ExpiredToken', 'The session token has expired. Give a new one.'],
  ['InvalidToken', CHECK_KEYS],
  ['RequestTimeTooSkewed', 'Set the clock of this machine.'],
  ['KeyTooLongError', 'Use a shorter prefix or name.'],
  ['EntityTooLarge', 'Write smaller files.'],
  ['NotImplemented', 'Use a service that supports conditional writes and version 2 listings.'],
]);

export class S3Client {
  // Private at run time too, so that no inspection shows them. The cache's keys hold the secret.
  readonly #settings: S3Settings;
  readonly #signingKeys = new Map<string, ArrayBuffer>();
  private readonly bucket: string;
  private readonly retry: RetryPolicy;
  private readonly signal: AbortSignal | undefined;

  constructor(bucket: string, settings: S3Settings, signal: AbortSignal | undefined, retry?: Partial<RetryPolicy>) {
    this.#settings = settings;
    this.bucket = bucket;
    this.retry = { ...DEFAULT_RETRY, ...retry };
    // Every request in flight listens, and past ten listeners the caller's own signal would print a warning.
    this.signal = signal && AbortSignal.any([signal]);
    if (this.signal !== undefined) setMaxListeners(0, this.signal);
  }

  /** The first reply that another attempt would not change. After an abort, throws the signal's reason. */
  async send(request: S3Request): Promise<HttpReply> {
    const { attempts, firstWaitMs, maxWaitMs } = this.retry;
    // With the hash signed, the service refuses bytes that were damaged on the way. This digest blocks no thread, but
    // refuses shared memory.
    const hash = Buffer.from(await subtle.digest('SHA-256', new Uint8Array(request.body ?? []))).toString('hex');
    for (let attempt = 1; ; attempt++) {
      this.signal?.throwIfAborted();
      let cause: Error;
      try {
        const reply = await this.attempt(request, hash);
        const isFlawed = isSuccess(reply) && (await request.isWhole?.(reply)) === false;
        if (!isFlawed && !mayPass(reply)) return reply;
        const flaw = isFlawed ? ': the reply is cut short, or does not confirm the request' : '';
        cause = new Error(this.describe(reply) + flaw);
      } catch (error) {
        this.signal?.throwIfAborted();
        // A copy, because the error of a malformed reply holds its bytes, which may echo the request.
        const { message, code } = error as NodeJS.ErrnoException;
        cause = Object.assign(new Error(this.redacted(message || String(code))), { code });
      }
      if (attempt >= attempts) {
        const problem = `Cannot ${request.action} after ${attempt} attempts (${cause.message}).`;
        throw new MillraceError(`${problem} Check the network and the service at ${this.endpoint}.`, {}, { cause });
      }
      const waitMs = backoffMs({ firstMs: firstWaitMs, maxMs: maxWaitMs, jitter: 0.5 }, attempt - 1);
      // Only an abort rejects, and the next turn throws its reason.
      await sleep(waitMs, undefined, { signal: this.signal }).catch(() => {});
    }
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

  private async attempt({ method, key, query = {}, headers, body }: S3Request, hash: string): Promise<HttpReply> {
    const { endpoint, ...credentials } = this.#settings;
    const path = [this.bucket, ...(key?.split('/') ?? [])].map(escaped).join('/');
    const search = Object.entries(query).map(([name, value]) => `${name}=${escaped(value)}`);
    // It gains an entry a day.
    if (this.#signingKeys.size > 2) this.#signingKeys.clear();
    const signed = await new AwsV4Signer({
      ...credentials,
      service: 's3',
      cache: this.#signingKeys,
      method,
      url: `${endpoint}/${path}${search.length > 0 ? '?' : ''}${search.join('&')}`,
      headers: { ...headers, 'x-amz-content-sha256': hash },
    }).sign();
    return exchange({
      method,
      url: signed.url,
      headers: Object.fromEntries(signed.headers),
      body,
      expectsFile: method === 'GET' && key !== undefined,
      stallMs: this.retry.stallMs,
      signal: this.signal,
    });
  }

  private describe({ status, body }: HttpReply): string {
    const { code, message } = faultOf(body);
    return this.redacted([`HTTP ${status}`, code, message].filter(Boolean).join(', '));
  }

  /** Services quote the request in some of their messages. */
  private redacted(text: string): string {
    const { accessKeyId, secretAccessKey, sessionToken } = this.#settings;
    const secrets = [accessKeyId, secretAccessKey, sessionToken];
    return redacted(text, [...secrets, ...secrets.map((secret) => secret && escaped(secret))]);
  }
}

/** 409 says that another conditional write to the key is under way. 501 says that a feature is missing for good. */
function mayPass({ status, body }: HttpReply): boolean {
  if (status === 400) return faultOf(body).code === 'RequestTimeout';
  return status === 408 || status === 409 || status === 429 || (status >= 500 && status !== 501);
}

/** Percent-encodes the text as the signature does, so that no service can read it another way. */
function escaped(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
}

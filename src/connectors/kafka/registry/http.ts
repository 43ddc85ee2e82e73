/** Requests to a Schema Registry. They outlast outages, and no message shows a secret. */
import { request as httpRequest, type IncomingMessage, validateHeaderName, validateHeaderValue } from 'node:http';
import { request as httpsRequest } from 'node:https';
import {
  type OutageOptions,
  outlasting,
  redacted,
  retryForMsOf,
  type Service,
} from '../../../base/async/outage-retry.js';
import { within } from '../../../base/async/within.js';
import { checkOptions } from '../../../base/check.js';
import { MillraceError, show } from '../../../base/errors.js';
import { isCertificateCode } from '../fault.js';
import { type Tls, tlsOf } from '../settings.js';
import type { SchemaRegistry } from './types.js';

const OPTIONS = ['url', 'username', 'password', 'token', 'headers', 'tls', 'retryFor'];
const MEDIA_TYPE = 'application/vnd.schemaregistry.v1+json';
const TIMEOUT_MS = 10_000;
const MAX_ANSWER_BYTES = 8 * 1024 * 1024;
/** The registry's codes for a subject, a version and a schema that it does not have. */
const NOT_FOUND = [40401, 40402, 40403];
/** A shorter part of a header would blot out pieces of ordinary words and numbers. */
const MIN_SECRET_WORD_LENGTH = 4;
const CHECK_URL = 'Check `registry.url`.';

const ADVICE: Readonly<Record<number, string>> = {
  401: 'Check the `username` and `password`, or the `token`, of `registry`.',
  403: 'Give the user the right to read the subject, and for a sink that registers its schema to write it.',
  409: "The schema is not compatible with the subject's earlier ones. Change it, or the subject's compatibility level.",
  422: 'Check the schema and its `references`, and that the subject is not read-only.',
};

class Refusal extends Error {
  constructor(
    message: string,
    readonly advice: string,
  ) {
    super(message);
  }
}

export class RegistryHttp {
  readonly service: Service;
  /** The one that last answered is first. */
  #urls: readonly URL[];
  #lastToken: string | undefined;
  readonly #token: SchemaRegistry['token'];
  readonly #headers: Readonly<Record<string, string>>;
  readonly #tls: Tls;

  constructor(options: SchemaRegistry, connector: OutageOptions) {
    checkOptions('`registry`', options, OPTIONS);
    const { username, password, token } = checkCredentials(options);
    const basic = username === undefined ? undefined : Buffer.from(`${username}:${password}`).toString('base64');
    this.#urls = urlsOf(options.url);
    this.#token = token;
    this.#headers = { ...headersOf(options.headers ?? {}), ...(basic && { authorization: `Basic ${basic}` }) };
    this.#tls = tlsOf(options.tls, 'registry.tls');
    if (this.#tls !== undefined && this.#urls.some(({ protocol }) => protocol === 'http:')) {
      throw new MillraceError('`registry.tls` has no effect on an http URL. Use https, or remove it.');
    }
    const secrets = [password, this.#tls?.passphrase, ...Object.values(this.#headers).flat().flatMap(secretsIn)];
    this.service = {
      name: `the Schema Registry at ${this.#urls.map(({ host }) => host).join(',')}`,
      retryForMs: retryForMsOf(options.retryFor === undefined ? connector : options),
      secrets: () => [...secrets, this.#lastToken],
      adviceOn: (error) => (error instanceof Refusal ? error.advice : undefined),
    };
  }

  /** Gets `path`, or posts `body` to it. Gives undefined if the registry says that it has no such thing. */
  ask<Answer>(action: string, signal: AbortSignal, path: string, body?: object): Promise<Answer | undefined> {
    return outlasting(this.service, action, signal, async () => {
      let failure: unknown;
      for (const url of this.#urls) {
        try {
          const answer = await this.#askOne(url, signal, path, body);
          this.#urls = [url, ...this.#urls.filter((other) => other !== url)];
          return answer as Answer | undefined;
        } catch (error) {
          if (error instanceof Refusal || signal.aborted) throw error;
          failure ??= error;
        }
      }
      throw failure;
    });
  }

  async #askOne(url: URL, signal: AbortSignal, path: string, body: object | undefined): Promise<unknown> {
    const token = await this.#nextToken();
    const bearer = token && { authorization: `Bearer ${token}` };
    const headers = { accept: `${MEDIA_TYPE}, application/json`, ...this.#headers, ...bearer };
    const timeout = AbortSignal.timeout(TIMEOUT_MS);
    const options = {
      ...{ ...this.#tls, agent: false, signal: AbortSignal.any([signal, timeout]) },
      ...{ method: body ? 'POST' : 'GET', path: url.pathname.replace(/\/+$/, '') + path },
      headers: body ? { ...headers, 'content-type': MEDIA_TYPE } : headers,
    };
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        const send = url.protocol === 'https:' ? httpsRequest : httpRequest;
        send(url, options, resolve).on('error', reject).end(JSON.stringify(body));
      });
      // Another request may have been given a newer token by now.
      return answerOf(response.statusCode!, await jsonOf(response), [...this.service.secrets(), token]);
    } catch (error) {
      if (timeout.aborted) throw new Error(`${url.host} gave no answer in ${TIMEOUT_MS / 1000} s`);
      const { code = '', message } = error as NodeJS.ErrnoException;
      if (!isCertificateCode(code) && !/^(?:EPROTO|ERR_OSSL_)/.test(code)) throw error;
      throw new Refusal(message, 'Check `registry.tls`, and that the URL starts with the right one of http and https.');
    }
  }

  async #nextToken(): Promise<string | undefined> {
    if (this.#token === undefined) return undefined;
    const given = typeof this.#token === 'function' ? this.#token() : this.#token;
    const found = await within(TIMEOUT_MS, Promise.all([given]));
    if (found === undefined) throw new Error(`\`registry.token\` gave no token in ${TIMEOUT_MS / 1000} s`);
    const [token] = found;
    if (typeof token !== 'string' || !/^[!-~]+$/.test(token)) {
      throw new Refusal('no usable token', 'Let `registry.token` give printable ASCII with no spaces.');
    }
    this.#lastToken = token;
    return token;
  }
}

/** Any header may be a secret, and a server may quote only a part: a token without its scheme, or one cookie. */
function secretsIn(header: string): string[] {
  const value = String(header).trim();
  const [, scheme, credentials = value] = /^(Basic|Bearer) +(.+)$/i.exec(value) ?? [];
  const password = /^basic$/i.test(scheme ?? '') ? /:(.*)/s.exec(Buffer.from(credentials, 'base64').toString()) : null;
  const words = credentials.split(/[\s,;="]+/).filter((word) => word.length >= MIN_SECRET_WORD_LENGTH);
  return [credentials, password?.[1] ?? '', ...words];
}

/** Undefined if the answer is not JSON. */
async function jsonOf(response: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let sizeBytes = 0;
  for await (const chunk of response) {
    sizeBytes += chunk.length;
    if (sizeBytes > MAX_ANSWER_BYTES) throw new Refusal('its answer is larger than 8 MiB', CHECK_URL);
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    return undefined;
  }
}

/** A redirect is not followed, since it would take the credentials elsewhere. */
function answerOf(status: number, json: unknown, secrets: readonly (string | undefined)[]): unknown {
  const { error_code: code, message } = Object(json) as { error_code?: number; message?: unknown };
  if (status === 200 && typeof json === 'object' && json !== null) return json;
  if (status === 404 && NOT_FOUND.includes(code!)) return undefined;
  const detail = typeof message === 'string' ? `: ${redacted(message, secrets)}` : ", and not a registry's answer";
  const problem = `HTTP ${status}${detail}`;
  if (status >= 500 || status === 408 || status === 429) throw new Error(problem);
  throw new Refusal(problem, ADVICE[status] ?? CHECK_URL);
}

function urlsOf(given: unknown): URL[] {
  const list: unknown = typeof given === 'string' ? given.split(',') : given;
  return (Array.isArray(list) && list.length > 0 ? list : ['']).map((text: unknown) => {
    const url = typeof text === 'string' && URL.canParse(text) ? new URL(text) : undefined;
    if (url && /^https?:$/.test(url.protocol) && url.username + url.password + url.search + url.hash === '') return url;
    throw new MillraceError(
      "`registry.url` must be a URL such as 'https://registry:8081', with no query. A user goes in `username` and `password`.",
    );
  });
}

function checkCredentials(options: SchemaRegistry): SchemaRegistry {
  const { username, password, token } = options;
  const isText = (value: unknown): boolean => typeof value === 'string' && value !== '';
  const hasUser = username !== undefined || password !== undefined;
  if (hasUser && !(isText(username) && isText(password) && !username!.includes(':'))) {
    throw new MillraceError('`registry` needs both a `username`, with no colon, and a `password`, as text.');
  }
  if (token !== undefined && (hasUser || !(isText(token) || typeof token === 'function'))) {
    throw new MillraceError('`registry.token` must be text or a function, and cannot go with `username`.');
  }
  return options;
}

function headersOf(headers: Readonly<Record<string, string>>): Readonly<Record<string, string>> {
  checkOptions('`registry.headers`', headers, Object.keys(Object(headers)));
  for (const [name, value] of Object.entries(headers)) {
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      throw new MillraceError(`The header ${show(name)} of \`registry\` cannot be sent. Check its name and its value.`);
    }
  }
  return headers;
}

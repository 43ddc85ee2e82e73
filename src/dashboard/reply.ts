/** What a route answers, and how it is sent. */
import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';

export interface Reply {
  readonly code: number;
  readonly type: string;
  readonly body: string | Buffer;
  readonly headers?: OutgoingHttpHeaders;
  /** Set if the next request would keep the connection busy for good, so that its server could never close. */
  readonly endsConnection?: boolean;
}

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With this, the browser itself refuses to parse a string as HTML.
  "require-trusted-types-for 'script'",
].join('; ');

export function text(code: number, message: string, headers: OutgoingHttpHeaders = {}): Reply {
  return { code, type: 'text/plain; charset=utf-8', body: `${message}\n`, headers };
}

/** Bigints and numbers that are not finite, which JSON lacks, become text. */
export function json(value: unknown): Reply {
  const body = JSON.stringify(value, (_, each: unknown) =>
    typeof each === 'bigint' || (typeof each === 'number' && !Number.isFinite(each)) ? String(each) : each,
  );
  return { code: 200, type: 'application/json; charset=utf-8', body };
}

export function send(response: ServerResponse, { code, type, body, headers, endsConnection }: Reply): void {
  // The user's server may have answered meanwhile, as on a timeout.
  if (response.headersSent) return;
  response.writeHead(code, {
    'content-type': type,
    'content-length': Buffer.byteLength(body),
    'cache-control': 'no-store',
    'content-security-policy': POLICY,
    'cross-origin-resource-policy': 'same-origin',
    'referrer-policy': 'no-referrer',
    'x-content-type-options': 'nosniff',
    ...(endsConnection && response.req.httpVersionMajor === 1 && { connection: 'close' }),
    ...headers,
  });
  response.end(response.req.method === 'HEAD' ? undefined : body);
}

import querystring from 'node:querystring';
import type { ConnectionOptions } from 'node:tls';
import { type OutageOptions, retryForMsOf, type Service } from '../../base/async/outage-retry.js';
import { MillraceError } from '../../base/errors.js';

export interface RedisAccess extends OutageOptions {
  /** `redis://user:password@host:6379/database`, or `rediss://` for TLS. All but the host may be left out. */
  url: string;
  /** The options of `tls.connect` for a `rediss://` URL, such as `ca`. `servername` is the URL's host by default. */
  tls?: ConnectionOptions;
}

/** What a server says while it starts, fails over, runs a long script, or is out of memory or disk. */
const PASSING = /^(?:LOADING|BUSY|TRYAGAIN|MASTERDOWN|READONLY|OOM|MISCONF|NOREPLICAS|ERR max number of clients)\b/;

export function serviceOf(access: RedisAccess): Service & { readonly address: string } {
  const { url, tls } = access;
  const parsed = typeof url === 'string' && /^rediss?:\/\//.test(url) && URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed?.hostname || !/^\/?\d*$/.test(parsed.pathname) || parsed.search !== '' || parsed.hash !== '') {
    throw new MillraceError(
      'The `url` is not of the form redis://user:password@host:6379/0. Write special characters in a password as %XX.',
    );
  }
  if (tls !== undefined && (typeof tls !== 'object' || tls === null || parsed.protocol !== 'rediss:')) {
    throw new MillraceError('`tls` takes the options of tls.connect, and needs a `url` that begins with rediss://.');
  }
  const address = `${parsed.protocol}//${parsed.host}${parsed.pathname.replace(/\/$/, '')}`;
  return {
    address,
    name: `Redis at ${address}`,
    retryForMs: retryForMsOf(access),
    secrets: () => [parsed.password, querystring.unescape(parsed.password)],
    adviceOn,
  };
}

function adviceOn(error: unknown): string | undefined {
  const { name, message, code = '' } = error as NodeJS.ErrnoException;
  if (/CERT|SIGNATURE/.test(code))
    return "Check the server's certificate. Name your own CA in `tls.ca` or NODE_EXTRA_CA_CERTS.";
  if (/^ERR_OSSL/.test(code)) return 'Check `tls`, whose certificates and keys are PEM text.';
  if (name === 'URIError') return 'Write a % in the password as %25.';
  if (name !== 'ReplyError' || PASSING.test(message)) return undefined;
  if (/^(?:MOVED|ASK|CROSSSLOT|CLUSTERDOWN)\b/.test(message))
    return 'Redis Cluster is not supported. Name a single server.';
  return 'Check the user, password and database in `url`, and what that user is allowed to do.';
}

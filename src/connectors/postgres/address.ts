import type { ConnectionOptions } from 'node:tls';
import { MillraceError } from '../../base/errors.js';

export interface Address {
  /** Messages show this, so it holds no secret. */
  readonly host: string;
  readonly url: string;
  readonly tls: true | ConnectionOptions | undefined;
  readonly secrets: readonly (string | undefined)[];
}

/** No message quotes either option, since both can hold secrets. */
export function addressOf(url: unknown, tls: Address['tls']): Address {
  const parsed = typeof url === 'string' ? parse(url) : undefined;
  if (parsed === undefined) {
    throw new MillraceError(
      `\`url\` is ${url === undefined ? 'undefined' : 'not a PostgreSQL URL'}. Give it one such as ` +
        "'postgres://user:password@host:5432/database', with any special character of the password percent-encoded.",
    );
  }
  if (tls !== undefined && tls !== true && (typeof tls !== 'object' || tls === null)) {
    throw new MillraceError('`tls` is neither true nor an object. Give it one of these, or leave it out.');
  }
  const { searchParams, password } = parsed;
  // The client would let the URL win in silence.
  if (tls !== undefined && [...searchParams.keys()].some((name) => /^ssl(mode|cert|key|rootcert)?$/.test(name))) {
    throw new MillraceError('Both `url` and `tls` have TLS settings. Give them in one place.');
  }
  return {
    host: searchParams.get('host') ?? (parsed.host || 'its default address'),
    url: url as string,
    // The client changes the object that it is given.
    tls: typeof tls === 'object' ? { ...tls } : tls,
    secrets: [url as string, password, decodeURIComponent(password), searchParams.get('password') ?? undefined],
  };
}

function parse(url: string): URL | undefined {
  if (!/^postgres(ql)?:\/\//.test(url)) return undefined;
  try {
    // A URL for a Unix socket may have a user and no host.
    const parsed = new URL(url.replace('@/', '@localhost/'));
    decodeURIComponent(parsed.password);
    // A bare / ? or # in a password ends the host early, which would put a part of the password into messages.
    const rest = parsed.pathname === '' ? parsed.search : parsed.pathname;
    return `${rest}${parsed.hash}`.includes('@') ? undefined : parsed;
  } catch {
    return undefined;
  }
}

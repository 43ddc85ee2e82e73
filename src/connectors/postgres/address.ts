/** Reads a URL as libpq, and so `psql`, does. */
import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import type { ClientConfig } from 'pg';
import { MillraceError } from '../../base/errors.js';

type Tls = boolean | ConnectionOptions;

export interface Address {
  /** Messages show this, so it holds no secret. */
  readonly host: string;
  /** The client's settings for each server, in the order in which they are tried. */
  readonly servers: readonly ClientConfig[];
  /** The TLS settings to try on a server, in their order. It reads the files that the URL names. */
  tlsChoices(): readonly Tls[];
  /** What `target_session_attrs` asks of a server, as a condition in SQL. */
  readonly wanted: string | undefined;
  readonly secrets: readonly (string | undefined)[];
}

type Parameters = Readonly<Record<string, string | undefined>>;

const URL_PARTS = /^postgres(?:ql)?:\/\/(?:([^/?#:]*)(?::([^/?#]*))?@)?([^/?#]*)(?:\/([^?#]*))?(?:\?([^#]*))?$/;
const HOST_AND_PORT = /^(?:\[([^\]]*)\]|([^:[\]]*))(?::(\d*))?$/;
const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full', 'no-verify'];
const PASSED_ON = ['user', 'password', 'options', 'application_name', 'sslnegotiation', 'lock_timeout'];
const SESSION_ATTRIBUTES: Parameters = {
  any: undefined,
  primary: 'NOT pg_is_in_recovery()',
  standby: 'pg_is_in_recovery()',
  'prefer-standby': undefined,
  'read-write': "current_setting('transaction_read_only') = 'off'",
  'read-only': "current_setting('transaction_read_only') = 'on'",
};

/** No message quotes either option, since both can hold secrets. */
export function addressOf(url: unknown, tls: true | ConnectionOptions | undefined): Address {
  const given = typeof url === 'string' ? parametersOf(url) : undefined;
  if (given === undefined || !/^[\d,]*$/.test(given.port!)) {
    throw new MillraceError(
      `\`url\` is ${url === undefined ? 'undefined' : 'not a PostgreSQL URL'}. Give it one such as ` +
        "'postgres://user:password@host:5432/database', with any special character of the password percent-encoded.",
    );
  }
  if (tls !== undefined && tls !== true && (typeof tls !== 'object' || tls === null)) {
    throw new MillraceError('`tls` is neither true nor an object. Give it one of these, or leave it out.');
  }
  if (tls !== undefined && Object.keys(given).some((name) => /^ssl(mode|cert|key|rootcert)?$/.test(name))) {
    throw new MillraceError('Both `url` and `tls` have TLS settings. Give them in one place.');
  }
  checkParameter(given, 'sslmode', SSL_MODES);
  checkParameter(given, 'target_session_attrs', Object.keys(SESSION_ATTRIBUTES));
  const shared = {
    ...Object.fromEntries(PASSED_ON.flatMap((name) => (given[name] ? [[name, given[name]]] : []))),
    ...(given.dbname && { database: given.dbname }),
    ...(Number(given.connect_timeout) > 0 && { connectionTimeoutMillis: Number(given.connect_timeout) * 1000 }),
    enableChannelBinding: given.channel_binding === 'require' || given.channel_binding === 'prefer',
  };
  const ports = given.port!.split(',');
  const servers = (given.host || given.hostaddr || '').split(',').map((host, i) => {
    const port = ports[ports.length === 1 ? 0 : i];
    return { ...shared, ...(host && { host }), ...(port && { port: Number(port) }) };
  });
  const names = servers.map(({ host = 'its default address', port }) => (port ? `${host}:${port}` : host));
  return {
    host: names.join(' or '),
    servers,
    // The client changes the object that it is given.
    tlsChoices: () => (tls === undefined ? tlsChoicesOf(given) : [tls === true || { ...tls }]),
    wanted: SESSION_ATTRIBUTES[given.target_session_attrs ?? 'any'],
    secrets: [url as string, given.password, given.sslpassword],
  };
}

/** The parts of the URL, by the names that they have as parameters. */
function parametersOf(url: string): Parameters | undefined {
  const [whole, user = '', password = '', hosts = '', path, query = ''] = URL_PARTS.exec(url) ?? [];
  const places = hosts.split(',').map((host) => HOST_AND_PORT.exec(host));
  // A bare / or ? in a password ends the host early, which would put a part of the password into messages.
  if (whole === undefined || places.includes(null) || (path ?? query).includes('@')) return undefined;
  try {
    return {
      user: decodeURIComponent(user),
      password: decodeURIComponent(password),
      host: decodeURIComponent(places.map((place) => place![1] ?? place![2]).join()),
      port: places.map((place) => place![3]).join(),
      dbname: decodeURIComponent(path ?? ''),
      ...Object.fromEntries(new URLSearchParams(query)),
    };
  } catch {
    return undefined;
  }
}

function checkParameter(given: Parameters, name: string, choices: readonly string[]): void {
  if (given[name] === undefined || choices.includes(given[name])) return;
  throw new MillraceError(`\`url\` has an unknown ${name}. Give it one of: ${choices.join(', ')}.`);
}

function tlsChoicesOf(given: Parameters): Tls[] {
  const setting = (name: string): string | undefined => given[name] || process.env[`PG${name.toUpperCase()}`];
  const root = setting('sslrootcert');
  const asksForTls = root || given.sslcert || given.sslkey || given.sslnegotiation === 'direct';
  const isChecked = asksForTls || given.ssl === 'true' || given.ssl === '1';
  const mode = given.sslmode ?? (given.ssl === 'no-verify' ? given.ssl : process.env.PGSSLMODE);
  if (mode === 'disable') return [false];
  const files = { ca: root === 'system' ? undefined : root, cert: setting('sslcert'), key: setting('sslkey') };
  const full: ConnectionOptions = {
    ...Object.fromEntries(Object.entries(files).flatMap(([name, path]) => (path ? [[name, readFileSync(path)]] : []))),
    ...(given.sslpassword && { passphrase: given.sslpassword }),
  };
  // Anyone can get a certificate from a public authority, so only a private one vouches for a server by itself.
  const signed = files.ca ? { ...full, checkServerIdentity: () => undefined } : full;
  const unchecked = { ...full, rejectUnauthorized: false };
  const encrypted = root ? signed : unchecked;
  const choices: Record<string, Tls[]> = {
    allow: [false, encrypted],
    prefer: [encrypted, false],
    require: [encrypted],
    'verify-ca': [signed],
    'no-verify': [unchecked],
  };
  return choices[mode || (isChecked ? 'verify-full' : 'allow')] ?? [full];
}

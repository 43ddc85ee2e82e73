/** Who may see a job's data. */
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { checkChoice } from '../base/check.js';
import { MillraceError, show } from '../base/errors.js';
import { hostnameOf, isLoopback } from './addresses.js';
import { type Reply, text } from './reply.js';

const PROXY_HEADERS = ['forwarded', 'x-forwarded-for', 'x-forwarded-host', 'x-real-ip'];

const NO_TOKEN = text(
  401,
  'This dashboard needs its token. Open its page with ?token=TOKEN after the address, ' +
    'or send the header "Authorization: Bearer TOKEN".',
  { 'www-authenticate': 'Bearer' },
);

const NOT_LOCAL = text(
  403,
  'Without a token, this dashboard answers only requests that come straight to a loopback address. Give it a `token`, ' +
    'or mount it with `externalAuth: true` in a server that authenticates each request first.',
);

export class Access {
  private readonly secrets: { readonly token: string; readonly cookie: string } | undefined;
  private readonly allowedHosts: readonly string[];
  private readonly hasExternalAuth: boolean;

  constructor(options: { token?: unknown; allowedHosts?: unknown; externalAuth?: unknown }) {
    const token = checkToken(options.token);
    this.secrets = token === undefined ? undefined : { token, cookie: cookieOf(token) };
    this.allowedHosts = checkHosts(options.allowedHosts);
    this.hasExternalAuth = checkChoice('`externalAuth`', options.externalAuth, [false, true]);
  }

  /** `offered` is a token from the page's address. */
  refusalOf(request: IncomingMessage, offered: string | undefined): Reply | undefined {
    if (this.secrets === undefined && !this.hasExternalAuth && !isLocal(request)) return NOT_LOCAL;
    const host = hostnameOf(request.headers.host ?? '');
    if (host === undefined) return text(400, 'The Host header is missing or malformed. Send the name of the server.');
    // A page elsewhere can point its own name at this address, and would then be of the same origin.
    if (
      !isLoopback(host) &&
      !this.allowedHosts.includes(host) &&
      host !== hostnameOf(request.socket.localAddress ?? '')
    ) {
      return text(
        403,
        `This dashboard does not answer to the name ${show(host)}. If it should, add that to \`allowedHosts\`.`,
      );
    }
    if (this.secrets === undefined) return undefined;
    const { token, cookie } = this.secrets;
    if (offered !== undefined) return isSame(offered, token) ? undefined : NO_TOKEN;
    const bearer = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
    const cookies = (request.headers.cookie ?? '').split(';');
    return isSame(bearer, token) || cookies.some((each) => isSame(each.trim(), cookie)) ? undefined : NO_TOKEN;
  }

  /** For an admitted request. The cookie names no path, so it takes the page's, whatever prefix a proxy has cut off. */
  signIn(request: IncomingMessage): Reply {
    const isSecure = 'encrypted' in request.socket || request.headers['x-forwarded-proto'] === 'https';
    const cookie = this.secrets && `${this.secrets.cookie}; HttpOnly; SameSite=Strict${isSecure ? '; Secure' : ''}`;
    return text(303, 'See ./', { location: './', ...(cookie && { 'set-cookie': cookie }) });
  }
}

/** A proxy on this machine brings anyone's request to a loopback address. */
function isLocal({ socket, headers }: IncomingMessage): boolean {
  return (
    isLoopback(socket.localAddress) &&
    isLoopback(socket.remoteAddress) &&
    !PROXY_HEADERS.some((name) => name in headers)
  );
}

/** All ports of a host share their cookies, so each token's has a name of its own, and none holds the token. */
function cookieOf(token: string): string {
  const derived = (purpose: string): string => createHmac('sha256', token).update(purpose).digest('hex');
  return `millrace-${derived('name').slice(0, 8)}=${derived('value')}`;
}

/** Digests are of one length, so the time that this takes tells nothing of the secret. */
function isSame(given: string, secret: string): boolean {
  const digest = (value: string): Buffer => createHash('sha256').update(value).digest();
  return timingSafeEqual(digest(given), digest(secret));
}

function checkToken(token: unknown): string | undefined {
  if (token === undefined || (typeof token === 'string' && /^[!-~]+$/.test(token))) return token;
  throw new MillraceError(
    '`token` is empty, or is not ASCII text without spaces. Give it a secret such as `openssl rand -hex 16` prints.',
  );
}

function checkHosts(hosts: unknown = []): string[] {
  if (!Array.isArray(hosts)) {
    throw new MillraceError(`\`allowedHosts\` is ${show(hosts)}. Give it an array of host names.`);
  }
  return hosts.map((host: unknown) => {
    const name = typeof host === 'string' ? hostnameOf(host) : undefined;
    if (name !== undefined) return name;
    throw new MillraceError(
      `\`allowedHosts\` has ${show(host)}. Give each as one plain name, such as 'jobs.example.com'.`,
    );
  });
}

/** Checks the options that sources and sinks share. No message shows a value that may be a secret. */
import type { SASLOptions } from '@platformatic/kafka';
import { retryForMsOf, type Service } from '../../base/async/outage-retry.js';
import { checkOptions } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import { adviceOn, Fault } from './fault.js';
import type { KafkaConnection } from './types.js';

export const CONNECTION_OPTIONS = ['brokers', 'clientId', 'tls', 'sasl', 'retryFor'];
const TLS_OPTIONS = ['ca', 'cert', 'key', 'passphrase', 'servername', 'rejectUnauthorized'];
const PASSWORD_MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'];
const ADDRESS = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i;
const DEFAULT_PORT = 9092;

export interface Address {
  readonly host: string;
  readonly port: number;
}

export type Tls = Exclude<KafkaConnection['tls'], boolean>;

export interface Settings {
  readonly brokers: readonly Address[];
  readonly clientId: string;
  readonly service: Service;
  /** A function, so that no inspection shows them. */
  security(): { readonly tls: Tls; readonly sasl: SASLOptions | undefined };
}

export function settingsOf(options: KafkaConnection): Settings {
  const brokers = addressesOf(options.brokers);
  const tls = tlsOf(options.tls);
  const sasl = saslOf(options.sasl);
  const secrets = Object.entries({ ...tls, ...sasl }).flatMap(([name, value]) =>
    ['password', 'token', 'passphrase'].includes(name) && typeof value === 'string' ? [value] : [],
  );
  const name = `Kafka at ${brokers.map(({ host, port }) => `${host}:${port}`).join(',')}`;
  return {
    brokers,
    clientId: checkName('`clientId`', options.clientId ?? 'millrace'),
    service: { name, retryForMs: retryForMsOf(options), secrets: () => secrets, adviceOn },
    security: () => ({ tls, sasl }),
  };
}

export function checkName(name: string, value: unknown): string {
  if (typeof value === 'string' && value !== '' && value.length <= 249) return value;
  throw new MillraceError(`${name} is ${show(value)}. Give it a name of 1 to 249 characters.`);
}

export function checkTopic(topic: unknown): string {
  if (typeof topic === 'string' && /^[\w.-]{1,249}$/.test(topic)) return topic;
  throw new MillraceError(`\`topic\` is ${show(topic)}. A topic's name has letters, digits, '.', '_' and '-'.`);
}

function addressesOf(brokers: unknown): Address[] {
  const list: unknown = typeof brokers === 'string' ? brokers.split(',') : brokers;
  return (Array.isArray(list) && list.length > 0 ? list : ['']).map((address: unknown) => {
    const parts = typeof address === 'string' ? ADDRESS.exec(address.trim()) : null;
    const port = Number(parts?.[3] ?? DEFAULT_PORT);
    if (parts !== null && port > 0 && port < 65_536) return { host: parts[1] ?? parts[2]!, port };
    throw new MillraceError(
      "`brokers` must give each broker as host:port, such as 'kafka-1:9092'. A scheme goes in `tls`, and a user in `sasl`.",
    );
  });
}

export function tlsOf(tls: KafkaConnection['tls'], option: string = 'tls'): Tls {
  if (tls === undefined || typeof tls === 'boolean') return tls ? {} : undefined;
  checkOptions(`\`${option}\``, tls, TLS_OPTIONS);
  for (const name of ['ca', 'cert', 'key'] as const) {
    if (tls[name] === undefined || String(tls[name]).includes('-----BEGIN ')) continue;
    throw new MillraceError(`\`${option}.${name}\` is not PEM text. Give it the content of the file, not its path.`);
  }
  return { ...tls };
}

function saslOf(sasl: KafkaConnection['sasl']): SASLOptions | undefined {
  if (sasl === undefined) return undefined;
  if (/^(?:GSSAPI|Kerberos)$/i.test(String(sasl?.mechanism))) {
    throw new MillraceError(
      'Kerberos (GSSAPI) is not supported. Sign in with SCRAM, OAUTHBEARER or a client certificate.',
    );
  }
  const isBearer = sasl?.mechanism === 'OAUTHBEARER';
  const fields = isBearer ? ['token'] : ['username', 'password'];
  checkOptions('`sasl`', sasl, ['mechanism', ...fields, ...(isBearer ? ['extensions'] : [])]);
  if (!isBearer && !PASSWORD_MECHANISMS.includes(sasl.mechanism)) {
    throw new MillraceError(`\`sasl.mechanism\` must be ${PASSWORD_MECHANISMS.join(', ')} or OAUTHBEARER.`);
  }
  for (const field of fields) {
    const value = (sasl as Record<string, unknown>)[field];
    if ((typeof value === 'string' && value !== '') || (isBearer && typeof value === 'function')) continue;
    throw new MillraceError(`\`sasl.${field}\` is missing, empty or not a string. ${sasl.mechanism} needs it.`);
  }
  if (!isBearer) return { ...sasl };
  const { mechanism, token, extensions = {} } = sasl;
  return { mechanism, token, oauthBearerExtensions: extensionsOf(extensions), authBytesValidator: checkBearerAnswer };
}

/** The rules are those of RFC 7628. They keep a value from ending its field and starting another. */
function extensionsOf(extensions: Readonly<Record<string, string>>): Record<string, string> {
  checkOptions('`sasl.extensions`', extensions, Object.keys(Object(extensions)));
  for (const [name, value] of Object.entries(extensions)) {
    if (!/^[A-Za-z]+$/.test(name) || name === 'auth') {
      throw new MillraceError(
        `\`sasl.extensions\` has the name ${show(name)}. A name is letters only, and not 'auth'.`,
      );
    }
    if (typeof value !== 'string' || !/^[ -~]+$/.test(value)) {
      throw new MillraceError(
        `\`sasl.extensions.${name}\` is missing, empty or not printable ASCII. Give it such text.`,
      );
    }
  }
  return { ...extensions };
}

/** A broker refuses a token or an extension with an answer that has no error code, and that the client takes for a yes. */
const checkBearerAnswer: SASLOptions['authBytesValidator'] = (answer, done) => {
  if (answer.length === 0) done(null, answer);
  else done(new Fault('SASL_AUTHENTICATION_FAILED', /"status"\s*:\s*"(\w+)"/.exec(answer.toString())?.[1]));
};

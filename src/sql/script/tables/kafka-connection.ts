/** The options of Java's Kafka client that say how to reach a cluster. */
import { readFileSync } from 'node:fs';
import type { KafkaConnection } from '../../../connectors/kafka/types.js';
import type { Options } from '../options.js';

const JAAS = 'properties.sasl.jaas.config';
const TRUSTSTORE = 'ssl.truststore.location';
/** The option that gives each part of `tls`. */
const TLS = {
  ca: 'ssl.truststore.certificates',
  cert: 'ssl.keystore.certificate.chain',
  key: 'ssl.keystore.key',
  passphrase: 'ssl.key.password',
};
const STORE_TYPES = ['ssl.truststore.type', 'ssl.keystore.type'];

/** They follow `properties.` for the brokers, and a format's name for its registry. */
export const TLS_OPTIONS = [TRUSTSTORE, ...Object.values(TLS), ...STORE_TYPES];

export const CONNECTION_OPTIONS = [
  ...['bootstrap.servers', 'client.id', 'security.protocol', 'sasl.mechanism'].map((name) => `properties.${name}`),
  ...[JAAS, ...TLS_OPTIONS.map((name) => `properties.${name}`)],
];

export function connectionOf(options: Options): KafkaConnection {
  const protocol = options.choice('properties.security.protocol', ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL']);
  const [hasTls, hasSasl] = [protocol.endsWith('SSL'), protocol.startsWith('SASL')];
  const idle = options.list.find(
    ({ key }) => (key.startsWith('properties.ssl.') && !hasTls) || (key.startsWith('properties.sasl.') && !hasSasl),
  );
  if (idle !== undefined)
    options.refuse(idle.key, `has no effect while 'properties.security.protocol' is '${protocol}'.`);
  return {
    brokers: options.required('properties.bootstrap.servers').replaceAll(';', ','),
    clientId: options.text('properties.client.id') ?? 'millrace',
    ...(hasTls && { tls: tlsOf(options, 'properties.') }),
    ...(hasSasl && { sasl: saslOf(options) }),
  };
}

export function tlsOf(options: Options, prefix: string): Record<string, string> {
  for (const key of STORE_TYPES) options.choice(prefix + key, ['PEM']);
  const tls = Object.fromEntries(
    Object.entries(TLS).flatMap(([name, key]) =>
      options.text(prefix + key) ? [[name, options.text(prefix + key)!]] : [],
    ),
  );
  const path = options.text(prefix + TRUSTSTORE);
  try {
    return path === undefined ? tls : { ...tls, ca: readFileSync(path, 'utf8') };
  } catch (error) {
    return options.refuse(prefix + TRUSTSTORE, `names a file that cannot be read (${(error as Error).message}).`);
  }
}

function saslOf(options: Options): NonNullable<KafkaConnection['sasl']> {
  if (options.required('properties.sasl.mechanism').toUpperCase() === 'GSSAPI') {
    options.refuse('properties.sasl.mechanism', "is 'GSSAPI', and Kerberos is not supported. Sign in with SCRAM.");
  }
  const mechanism = options.choice('properties.sasl.mechanism', ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512']);
  const fields = new Map(
    [...options.required(JAAS).matchAll(/(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s;"]+))/g)].map(
      ([, name, quoted, bare]) => [name, bare ?? quoted!.replace(/\\(.)/g, '$1')],
    ),
  );
  const field = (name: string): string => fields.get(name) || options.refuse(JAAS, `needs ${name}="...".`);
  return { mechanism, username: field('username'), password: field('password') };
}

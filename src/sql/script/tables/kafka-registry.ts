/** The options of Flink's formats that say how to reach a Schema Registry. */
import type { SchemaRegistry } from '../../../connectors/kafka/registry/types.js';
import type { Options } from '../options.js';
import { TLS_OPTIONS, tlsOf } from './kafka-connection.js';

export const REGISTRY_OPTIONS = [
  ...['url', 'subject', 'schema', 'basic-auth.credentials-source', 'basic-auth.user-info'],
  ...['bearer-auth.credentials-source', 'bearer-auth.token', ...TLS_OPTIONS],
];

/** `prefix` is such as `'value.avro-confluent.'`. */
export function registryOf(options: Options, prefix: string): SchemaRegistry {
  const secretOf = (kind: string, source: string, name: string): string | undefined => {
    const sourceKey = `${prefix}${kind}.credentials-source`;
    options.choice(sourceKey, [source]);
    const key = `${prefix}${kind}.${name}`;
    return options.text(sourceKey) === undefined ? options.text(key) : options.required(key);
  };
  const userInfo = secretOf('basic-auth', 'USER_INFO', 'user-info');
  const token = secretOf('bearer-auth', 'STATIC_TOKEN', 'token');
  const colon = userInfo?.indexOf(':') ?? 0;
  if (colon < 0) options.refuse(`${prefix}basic-auth.user-info`, "must be 'user:password'.");
  const tls = tlsOf(options, prefix);
  return {
    url: options.required(`${prefix}url`),
    ...(userInfo && { username: userInfo.slice(0, colon), password: userInfo.slice(colon + 1) }),
    ...(token && { token }),
    ...(Object.keys(tls).length > 0 && { tls }),
  };
}

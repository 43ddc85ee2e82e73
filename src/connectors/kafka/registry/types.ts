/** The public types for a Schema Registry. */
import type { OutageOptions } from '../../../base/async/outage-retry.js';
import type { KafkaConnection } from '../types.js';

/** How to reach a registry that has Confluent's API. Its `retryFor` is that of the connector, unless it has its own. */
export interface SchemaRegistry extends OutageOptions {
  /** Such as `https://registry:8081`. Several, as a list or with commas, are tried in turn. */
  url: string | readonly string[];
  /** For HTTP basic authentication, with `password`. On Confluent Cloud they are an API key and its secret. */
  username?: string;
  /** The password of `username`. */
  password?: string;
  /** A bearer token. A function is called for each request. */
  token?: string | (() => string | Promise<string>);
  /** Sent with each request, such as `target-sr-cluster`. */
  headers?: Readonly<Record<string, string>>;
  /** For an `https` URL. Certificates and keys are PEM text, not paths. */
  tls?: Exclude<KafkaConnection['tls'], boolean>;
}

/** The schema that a sink writes with. With neither `avro` nor `json`, it is the subject's latest at each start. */
export interface KafkaSchema {
  /** An Avro schema, or its JSON text. */
  avro?: object | string;
  /** A JSON Schema, or its JSON text. */
  json?: object | string;
  /** The default is the topic's name, followed by `-value` or `-key`. */
  subject?: string;
  /** Registered schemas that it uses. `name` is the full name of an Avro type, or the URL of a `$ref`. */
  references?: readonly { name: string; subject: string; version: number }[];
  /** With `false`, the subject must have the schema already. The default is `true`. */
  register?: boolean;
}

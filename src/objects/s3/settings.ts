/** What an S3 store is told, checked before any request. A value that is refused is never shown: it may be a secret. */
import { isIP } from 'node:net';
import { checkOptions } from '../../base/check.js';
import { type Duration, durationMs } from '../../base/duration.js';
import { MillraceError } from '../../base/errors.js';
import { isPlainPath } from '../paths.js';

/** How to reach an S3 service. What is left out is read from the environment. */
export interface S3Options {
  /** Such as `https://s3.eu-west-1.amazonaws.com`. Else `AWS_ENDPOINT_URL_S3` or `AWS_ENDPOINT_URL`. No default. */
  endpoint?: string | undefined;
  /** Else `AWS_REGION`, the region in an endpoint of AWS's, `AWS_DEFAULT_REGION`, or `us-east-1`. */
  region?: string | undefined;
  /** Else `AWS_ACCESS_KEY_ID`. With no keys at all, those of a profile or a role are used, and renewed. */
  accessKeyId?: string | undefined;
  /** Else `AWS_SECRET_ACCESS_KEY`. */
  secretAccessKey?: string | undefined;
  /** Else `AWS_SESSION_TOKEN`, unless both keys are given here: a token belongs to the keys it was issued with. */
  sessionToken?: string | undefined;
  /** A profile in AWS's shared files. It comes before keys in the environment, and `AWS_PROFILE` after them. */
  profile?: string | undefined;
  /** `'virtual'` puts the bucket in the host's name. Else `MILLRACE_S3_ADDRESSING`, or `'path'`. */
  addressing?: 'path' | 'virtual' | undefined;
  /** How the service encrypts new objects. Else `MILLRACE_S3_ENCRYPTION`, or the bucket's default. */
  encryption?: 'AES256' | 'aws:kms' | 'aws:kms:dsse' | undefined;
  /** The KMS key that encrypts new objects. It implies `'aws:kms'`. Else `MILLRACE_S3_KMS_KEY_ID`. */
  kmsKeyId?: string | undefined;
  /** An HTTP proxy, as `http://user:password@host:3128`. Else `MILLRACE_S3_PROXY`, or none. */
  proxy?: string | undefined;
  /** How long to keep trying while the service is away. Else `MILLRACE_S3_RETRY_FOR`, or `'1m'`. */
  retryFor?: Duration | undefined;
}

export interface Keys {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string | undefined;
  readonly expiration?: Date | undefined;
}

export interface S3Settings {
  /** The service's URL. Neither it nor the bucket's has a `/` at its end. */
  readonly endpoint: string;
  readonly bucketUrl: string;
  readonly region: string;
  /** Undefined if they come from a profile or a role. */
  readonly keys: Keys | undefined;
  readonly profile: string | undefined;
  readonly encryptionHeaders: Readonly<Record<string, string>>;
  readonly proxy: string | undefined;
  readonly retryForMs: number;
}

export interface S3Place {
  readonly location: string;
  readonly bucket: string;
  /** Empty, or ends in `/`. */
  readonly prefix: string;
}

/** For calls that are no part of a job's work, and that have no status in which to show an outage. */
export const IMPATIENT: S3Options = { retryFor: '10s' };

const VARIABLES: Record<keyof S3Options, readonly string[]> = {
  endpoint: ['AWS_ENDPOINT_URL_S3', 'AWS_ENDPOINT_URL'],
  region: ['AWS_REGION'],
  accessKeyId: ['AWS_ACCESS_KEY_ID'],
  secretAccessKey: ['AWS_SECRET_ACCESS_KEY'],
  sessionToken: ['AWS_SESSION_TOKEN'],
  profile: ['AWS_PROFILE'],
  addressing: ['MILLRACE_S3_ADDRESSING'],
  encryption: ['MILLRACE_S3_ENCRYPTION'],
  kmsKeyId: ['MILLRACE_S3_KMS_KEY_ID'],
  proxy: ['MILLRACE_S3_PROXY'],
  retryFor: ['MILLRACE_S3_RETRY_FOR'],
};

/** Refuses unknown options, since a misspelt one would silently give way to the environment's value. */
export function checkS3Options(name: string, options: unknown): void {
  checkOptions(name, options, Object.keys(VARIABLES));
}

/** Looks only at the scheme, so that a location that is misspelled after it gets the error of `placeOf`. */
export function isS3(location: string): boolean {
  return /^s3a?:\//i.test(location);
}

/** The prefix is taken as written, with no percent-decoding, as Hadoop and the AWS command line take it. */
export function placeOf(location: string): S3Place {
  const [, bucket, rest = ''] = /^s3a?:\/\/([a-z\d][\w.-]*)(?:\/([^?]*))?$/i.exec(location) ?? [];
  const root = rest.replace(/\/$/, '');
  if (bucket === undefined || (rest !== '' && !isPlainPath(root))) {
    throw new MillraceError(
      'The S3 location is not of the form s3://bucket/prefix. It takes no keys, port or query, which go in the s3 ' +
        'options, and no part of the prefix may be empty, "." or "..".',
    );
  }
  if (root === '') return { location: `s3://${bucket}`, bucket, prefix: '' };
  return { location: `s3://${bucket}/${root}`, bucket, prefix: `${root}/` };
}

export function settingsOf(options: S3Options, { location, bucket }: S3Place): S3Settings {
  const given = new GivenSettings(options, location);
  const endpoint = endpointOf(given);
  const keys = keysOf(given, options);
  const regionOfHost = /(?:^|\.)s3[\w.-]*?[.-]([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:vpce\.)?amazonaws\.com(?:\.cn)?$/;
  return {
    endpoint,
    bucketUrl: bucketUrlOf(given, endpoint, bucket),
    region:
      given.optional('region') ??
      regionOfHost.exec(new URL(endpoint).hostname)?.[1] ??
      given.checked('region', process.env.AWS_DEFAULT_REGION || 'us-east-1'),
    keys,
    profile: keys === undefined ? given.optional('profile') : undefined,
    encryptionHeaders: encryptionHeadersOf(given),
    proxy: proxyOf(given),
    retryForMs: durationMs(
      `The S3 option retryFor, or ${VARIABLES.retryFor[0]},`,
      options.retryFor ?? given.optional('retryFor') ?? '1m',
      'not negative',
    ),
  };
}

type Name = keyof S3Options;

/** Each setting as its option or else the environment gives it. */
class GivenSettings {
  constructor(
    private readonly options: S3Options,
    private readonly location: string,
  ) {}

  optional(name: Name): string | undefined {
    const value = this.options[name] || VARIABLES[name].map((variable) => process.env[variable]).find(Boolean);
    return value === undefined ? value : this.checked(name, value);
  }

  required(name: Name): string {
    const value = this.optional(name);
    if (value === undefined) throw new MillraceError(`${this.location} has no ${name}. Set ${sourcesOf(name)}.`);
    return value;
  }

  oneOf(name: Name, choices: readonly string[]): string | undefined {
    const value = this.optional(name);
    if (value === undefined || choices.includes(value)) return value;
    throw this.refusal(name, `is not ${choices.map((choice) => `'${choice}'`).join(' or ')}`);
  }

  checked(name: Name, value: unknown): string {
    if (typeof value === 'string' && /^[!-~]+$/.test(value)) return value;
    throw this.refusal(name, 'is not plain ASCII text without spaces or line breaks');
  }

  refusal(name: Name, problem: string): MillraceError {
    return new MillraceError(`The ${name} for ${this.location} ${problem}. Check ${sourcesOf(name)}.`);
  }
}

function sourcesOf(name: Name): string {
  return `the S3 option ${name} or the environment variable ${VARIABLES[name].join(' or ')}`;
}

function endpointOf(given: GivenSettings): string {
  const text = given.required('endpoint');
  if (/^https?:\/\/[^@?#]+$/i.test(text) && URL.canParse(text)) return new URL(text).href.replace(/\/+$/, '');
  throw given.refusal('endpoint', 'is not an http:// or https:// URL without a user, password or query');
}

function bucketUrlOf(given: GivenSettings, endpoint: string, bucket: string): string {
  if (given.oneOf('addressing', ['path', 'virtual']) !== 'virtual') return `${endpoint}/${bucket}`;
  if (isIP(new URL(endpoint).hostname.replace(/^\[|\]$/g, ''))) {
    throw given.refusal('addressing', "is 'virtual', which needs an endpoint with a name and not an IP address");
  }
  if (!/^[a-z\d]+(?:(?:-+|\.)[a-z\d]+)*$/.test(bucket)) {
    throw given.refusal('addressing', "is 'virtual', but the bucket's name cannot be a part of a host's name");
  }
  return endpoint.replace('://', `://${bucket}.`);
}

/** Half a pair is refused, since going on to a role would act as someone else. */
function keysOf(given: GivenSettings, options: S3Options): Keys | undefined {
  if (options.profile) {
    if (!options.accessKeyId && !options.secretAccessKey) return undefined;
    throw given.refusal('profile', 'is given beside keys, and only one of the two can be used');
  }
  if (!given.optional('accessKeyId') && !given.optional('secretAccessKey')) return undefined;
  const hasOwnKeys = Boolean(options.accessKeyId && options.secretAccessKey);
  return {
    accessKeyId: given.required('accessKeyId'),
    secretAccessKey: given.required('secretAccessKey'),
    sessionToken: hasOwnKeys && !options.sessionToken ? undefined : given.optional('sessionToken'),
  };
}

function encryptionHeadersOf(given: GivenSettings): Record<string, string> {
  const keyId = given.optional('kmsKeyId');
  const method = given.oneOf('encryption', ['AES256', 'aws:kms', 'aws:kms:dsse']) ?? (keyId && 'aws:kms');
  if (keyId && method === 'AES256') throw given.refusal('encryption', "is 'AES256', which takes no kmsKeyId");
  return {
    ...(method && { 'x-amz-server-side-encryption': method }),
    ...(keyId && { 'x-amz-server-side-encryption-aws-kms-key-id': keyId }),
  };
}

function proxyOf(given: GivenSettings): string | undefined {
  const text = given.optional('proxy');
  if (text === undefined || (/^http:\/\/[^/?#]+\/?$/i.test(text) && URL.canParse(text))) return text;
  throw given.refusal('proxy', 'is not of the form http://user:password@host:3128');
}

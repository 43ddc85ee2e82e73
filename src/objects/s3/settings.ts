/** What an S3 store is told, checked before any request. A value that is refused is never shown: it may be a secret. */
import { checkOptions } from '../../base/check.js';
import { MillraceError } from '../../base/errors.js';
import { isPlainPath } from '../paths.js';

/** How to reach an S3 service. What is left out is read from the environment. */
export interface S3Options {
  /** Such as `https://s3.eu-west-1.amazonaws.com`. Else `AWS_ENDPOINT_URL_S3` or `AWS_ENDPOINT_URL`. No default. */
  endpoint?: string | undefined;
  /** Else `AWS_REGION`, or `us-east-1`, which is what services without regions expect. */
  region?: string | undefined;
  /** Else `AWS_ACCESS_KEY_ID`. */
  accessKeyId?: string | undefined;
  /** Else `AWS_SECRET_ACCESS_KEY`. */
  secretAccessKey?: string | undefined;
  /** Else `AWS_SESSION_TOKEN`, unless both keys are given here: a token belongs to the keys it was issued with. */
  sessionToken?: string | undefined;
}

export interface S3Settings {
  /** The service's URL, with no `/` at its end. */
  readonly endpoint: string;
  readonly region: string;
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken: string | undefined;
}

export interface S3Place {
  readonly location: string;
  readonly bucket: string;
  /** Empty, or ends in `/`. */
  readonly prefix: string;
}

const VARIABLES: Record<keyof S3Options, readonly string[]> = {
  endpoint: ['AWS_ENDPOINT_URL_S3', 'AWS_ENDPOINT_URL'],
  region: ['AWS_REGION'],
  accessKeyId: ['AWS_ACCESS_KEY_ID'],
  secretAccessKey: ['AWS_SECRET_ACCESS_KEY'],
  sessionToken: ['AWS_SESSION_TOKEN'],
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

export function settingsOf(options: S3Options, location: string): S3Settings {
  const optional = (name: keyof S3Options): string | undefined => {
    const value = options[name] || VARIABLES[name].map((variable) => process.env[variable]).find(Boolean);
    if (value === undefined || (typeof value === 'string' && /^[!-~]+$/.test(value))) return value;
    throw new MillraceError(
      `The ${name} for ${location} is not plain ASCII text without spaces or line breaks. Check ${sourcesOf(name)}.`,
    );
  };
  const required = (name: keyof S3Options): string => {
    const value = optional(name);
    if (value === undefined) throw new MillraceError(`${location} has no ${name}. Set ${sourcesOf(name)}.`);
    return value;
  };
  const hasOwnKeys = Boolean(options.accessKeyId && options.secretAccessKey);
  return {
    endpoint: endpointOf(required('endpoint'), location),
    region: optional('region') ?? 'us-east-1',
    accessKeyId: required('accessKeyId'),
    secretAccessKey: required('secretAccessKey'),
    sessionToken: hasOwnKeys && !options.sessionToken ? undefined : optional('sessionToken'),
  };
}

function sourcesOf(name: keyof S3Options): string {
  return `the S3 option ${name} or the environment variable ${VARIABLES[name].join(' or ')}`;
}

function endpointOf(text: string, location: string): string {
  if (/^https?:\/\/[^@?#]+$/i.test(text) && URL.canParse(text)) return new URL(text).href.replace(/\/+$/, '');
  throw new MillraceError(
    `The endpoint for ${location} is not an http:// or https:// URL without a user, password or query. ` +
      `Check ${sourcesOf('endpoint')}.`,
  );
}

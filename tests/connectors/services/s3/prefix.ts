import { randomUUID } from 'node:crypto';
import { inject } from 'vitest';
import type { S3Service } from './seaweedfs.js';

export interface S3Prefix {
  readonly location: string;
  readonly s3: S3Service['s3'];
}

/** An empty prefix on the project's SeaweedFS. It is plain data, so it reaches a child process as JSON. */
export function freshPrefix(): S3Prefix {
  const { bucket, s3 } = inject('s3Service');
  return { location: `s3://${bucket}/${randomUUID()}`, s3: { ...s3 } };
}

/** For a child process that is given only the location. It overrides every AWS variable that the store reads. */
export function environmentOf({ s3 }: S3Prefix): Record<string, string> {
  return {
    AWS_ENDPOINT_URL_S3: s3.endpoint,
    AWS_REGION: s3.region,
    AWS_ACCESS_KEY_ID: s3.accessKeyId,
    AWS_SECRET_ACCESS_KEY: s3.secretAccessKey,
    AWS_SESSION_TOKEN: '',
  };
}

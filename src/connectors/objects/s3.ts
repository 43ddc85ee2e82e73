/** How to reach an S3 service. What is left out is read from the environment. */
export interface S3Options {
  endpoint?: string | undefined;
  region?: string | undefined;
  accessKeyId?: string | undefined;
  secretAccessKey?: string | undefined;
  sessionToken?: string | undefined;
}

export type { S3Options } from '../../objects/s3/settings.js';
export { s3Storage } from './checkpoint-storage.js';

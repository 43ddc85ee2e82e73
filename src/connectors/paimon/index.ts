export type { S3Options } from '../objects/s3.js';
export { paimon } from './handle.js';
export type { PaimonChange, PaimonColumns, PaimonRecord, PaimonRow, PaimonTable } from './types.js';

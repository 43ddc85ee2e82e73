/** The codec for batches of records that cross threads: one encoder and one decoder for each channel. */
export { RecordDecoder } from './record-decoder.js';
export { RecordEncoder } from './record-encoder.js';

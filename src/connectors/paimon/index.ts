export { paimon } from './handle.js';
export type { Expired, PaimonChange, PaimonColumns, PaimonRecord, PaimonRow, PaimonTable } from './types.js';

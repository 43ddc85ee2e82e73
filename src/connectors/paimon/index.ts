export { paimon } from './handle.js';
export type { PaimonChange, PaimonColumns, PaimonRecord, PaimonRow, PaimonTable } from './types.js';

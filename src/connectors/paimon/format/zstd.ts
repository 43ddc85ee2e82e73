export { loadZstd, type Zstd } from '../../parquet/zstd.js';

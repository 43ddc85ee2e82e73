import { testAgainstDuckDb } from './against-duckdb.js';

testAgainstDuckDb(2, true);
for (const seed of [3, 4, 5]) testAgainstDuckDb(seed, false);

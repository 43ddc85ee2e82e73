import { testAgainstDuckDb } from './against-duckdb.js';

testAgainstDuckDb(1, false);

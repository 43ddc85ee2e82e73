import { testAgainstDuckDb } from './against-duckdb.js';

testAgainstDuckDb(1, false);
testAgainstDuckDb(2, false, 'last');
testAgainstDuckDb(3, false, 'merged');

import { OPERATORS, testRecordedCases } from './recorded.js';

testRecordedCases(OPERATORS);

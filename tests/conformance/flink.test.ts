import { testRecordedCases } from './recorded.js';

testRecordedCases();

import { testRecordedCases } from '../recorded.js';
import { MORE_SQL } from './recorded.js';

testRecordedCases(MORE_SQL);

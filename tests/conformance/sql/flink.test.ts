import { testRecordedCases } from '../recorded.js';
import { SQL } from './recorded.js';

testRecordedCases(SQL);

import { testRecordedCases } from '../recorded.js';
import { PATTERNS } from './recorded.js';

testRecordedCases(PATTERNS, '--restore');

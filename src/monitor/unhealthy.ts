import type { Diagnosis } from './types.js';

/** A job with one of these diagnoses is unhealthy. */
export const UNHEALTHY: readonly Diagnosis['kind'][] = ['restarting', 'stuck', 'outage'];

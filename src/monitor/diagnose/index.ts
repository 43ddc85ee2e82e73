/** Says in words why a job gives no output, is slow, or fills its state. */
import type { Diagnosis } from '../types.js';
import { failingCheckpoints, slowCheckpoints } from './checkpoints.js';
import type { Evidence } from './evidence.js';
import { growingState } from './growth.js';
import { outages, restarting, stuckWorkers } from './halts.js';
import { bottleneck, hotKeys } from './load.js';
import { rejecting } from './rejects.js';
import { heldTime, quietSources, unmatchedPatterns } from './time.js';

export function diagnose(evidence: Evidence): Diagnosis[] {
  if (!evidence.isRunning) return restarting(evidence);
  const halts = [...stuckWorkers(evidence), ...outages(evidence)];
  // All else would only be their effect.
  if (halts.length > 0) return halts;
  return [
    restarting,
    failingCheckpoints,
    rejecting,
    unmatchedPatterns,
    heldTime,
    quietSources,
    hotKeys,
    bottleneck,
    slowCheckpoints,
    growingState,
  ].flatMap((find) => find(evidence));
}

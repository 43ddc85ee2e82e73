import { atTime, listViews, type OperatorViews, type StateViews, type View } from '../../plan/state-view.js';
import type { Schema } from '../../plan/stored/schema.js';
import type { JoinSettings } from './step.js';

export const VIEWS: OperatorViews = { operator: 'join', of: joinViews };

function joinViews({ settings: { fromMs, toMs, isRightOuter } }: Schema<JoinSettings>): StateViews {
  const side = (slot: string, state: string, keepMs: number): View[] =>
    listViews(slot, state, (stamp, value) => ({ ...atTime(stamp - Math.max(keepMs, 0)), value, expiresAt: stamp }));
  return {
    views: [
      ...side('#left', 'left', toMs),
      ...side('#lonely', 'unpaired left', toMs),
      ...side('#right', 'right', -fromMs),
      ...side('#lonely right', 'unpaired right', -fromMs).map((view) => ({ ...view, isUnused: !isRightOuter })),
    ],
  };
}

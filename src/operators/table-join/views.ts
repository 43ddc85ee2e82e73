import type { OperatorViews, StateViews } from '../../plan/state-view.js';
import { mapViews } from '../process/views.js';
import { SIDE_SLOTS } from './pairs.js';

export const VIEWS: OperatorViews = { operator: 'table join', of: pairsViews };

function pairsViews(): StateViews {
  return { views: SIDE_SLOTS.flatMap((slot) => mapViews(slot, slot, false)) };
}

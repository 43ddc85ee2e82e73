import type { StateViews } from '../../plan/state-view.js';
import { mapViews } from '../process/views.js';
import { SIDE_SLOTS } from './pairs.js';

export function pairsViews(): StateViews {
  return { views: SIDE_SLOTS.flatMap((slot) => mapViews(slot, slot, false)) };
}

/**
 * How each operator's stored state is shown, by the name of its type. This is apart from the descriptors, since state is
 * inspected without the job. The entries of an operator that is not listed are shown as they are stored.
 */

import { type StateViews, waitingViews } from '../plan/state-view.js';
import { externalLookupViews } from './external-lookup/views.js';
import { joinViews } from './join/views.js';
import { patternViews } from './pattern/views.js';
import { processViews } from './process/views.js';
import { tableViews } from './table/views.js';
import { pairsViews } from './table-join/views.js';
import { windowViews } from './window/views.js';

export const VIEWS: Readonly<Record<string, (schema: never) => StateViews>> = {
  process: processViews,
  window: windowViews,
  join: joinViews,
  pattern: patternViews,
  table: tableViews,
  'table join': pairsViews,
  retime: () => ({ views: [] }),
  lookup: () => ({ views: waitingViews() }),
  'external lookup': externalLookupViews,
};

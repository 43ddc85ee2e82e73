import { type OperatorViews, waitingViews } from '../../plan/state-view.js';

export const VIEWS: OperatorViews = { operator: 'lookup', of: () => ({ views: waitingViews() }) };

import type { OperatorViews } from '../../plan/state-view.js';

export const VIEWS: OperatorViews = { operator: 'retime', of: () => ({ views: [] }) };

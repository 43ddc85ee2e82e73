import type { OperatorViews, StateViews } from '../../plan/state-view.js';
import type { Schema } from '../../plan/stored/schema.js';

export const VIEWS: OperatorViews = { operator: 'external lookup', of: externalLookupViews };

function externalLookupViews({ key, settings }: Schema<{ readonly fields: number }>): StateViews {
  const part = "raw, in the connector's form";
  return {
    key: Array.from({ length: settings.fields }, (_, i) => key[i] ?? `field ${i + 1}`),
    views: [{ slot: '#rows', state: 'row', width: 2, read: ({ object }) => [{ part, value: object, isRaw: true }] }],
  };
}

import type { ExternalLookup } from '../../contracts/internal/external-table.js';
import type { OperatorType } from '../../plan/descriptor.js';
import type { Accessor, OperatorStep } from '../../plan/logical.js';
import type { LookupStep } from '../lookup/descriptor.js';
import { ExternalKeys } from './external-keys.js';
import { ExternalLookupOperator } from './external-lookup.js';

/** A lookup in a table outside the job. The step's state is an index of that table. */
export interface ExternalLookupStep extends OperatorStep {
  readonly table: ExternalLookup;
  /** The snapshot that a record waits for. */
  readonly after: Accessor | undefined;
  readonly fn: LookupStep['fn'];
}

export const EXTERNAL_LOOKUP: OperatorType<ExternalLookupStep> = {
  name: 'external lookup',
  kind: 'lookup',
  describe: (step) => ({
    schema: { settings: { fields: step.table.fields }, description: 'lookup in an outside table', isDisposable: true },
    create: (context) => new ExternalLookupOperator(step, context),
    partitioning: { keys: () => new ExternalKeys(step.key, step.table) },
    upserts: { needs: () => 'passes' },
    state: { hasOtherKeys: true },
  }),
};

import { show } from '../../base/errors.js';
import type { OperatorType, Words } from '../../plan/descriptor.js';
import { foldVersions, readsOf } from '../shared/aggregates.js';
import { orderText, ttlText, WAITING_RECORDS } from '../shared/words.js';
import { ProcessOperator } from './process.js';
import { stateSchemaOf } from './slot-names.js';
import { type ProcessStep, waitsForWatermark } from './step.js';

export const PROCESS: OperatorType<ProcessStep> = {
  name: 'process',
  kind: 'process',
  describe(step) {
    const { order, key } = step;
    const slots = Object.entries(step.state);
    const aggregates = Object.fromEntries(
      slots.flatMap(([name, slot]) => (slot.kind === 'aggregating' ? [[name, slot.of]] : [])),
    );
    const description = `process${orderText(order)}`;
    const waits = waitsForWatermark(step);
    const adds = slots.some(([, { kind }]) => kind === 'aggregating' || kind === 'reducing');
    return {
      schema: {
        settings: { order },
        description,
        states: slots.map(([name, slot]) => stateSchemaOf(name, slot)),
        reads: readsOf(aggregates),
      },
      versions: new Map([
        ...slots.flatMap(([name, slot]) => ('version' in slot ? [[name, slot] as const] : [])),
        ...foldVersions(aggregates),
      ]),
      create: (context) => new ProcessOperator(step, context),
      partitioning: { isLocal: key.length === 0 },
      time: {
        waitsForWatermark: waits,
        isClosedByEnd: waits,
        expiresByWatermark: slots.some(([, { ttl }]) => ttl?.clock === 'event'),
      },
      // A stateful callback may handle upserts itself, so they are not refused. Giving it only the last is always safe.
      upserts: { needs: () => (adds ? 'last' : slots.length > 0 ? 'passes or last' : 'passes') },
      state: { isEmpty: order === 'arrival' && slots.length === 0 },
      words: wordsOf(step, description),
      keepsEmitted: true,
      afterThrow: 'retry',
    };
  },
};

function wordsOf({ state, order, key }: ProcessStep, description: string): Words {
  const slots = Object.entries(state);
  const listed = slots.map(([name, { kind, ttl }]) => `${name} (${kind}${ttlText(ttl)})`).join(', ');
  const lasting = slots.filter(([, { kind, ttl }]) => kind !== 'timer' && ttl === undefined);
  return {
    summary: listed === '' ? description : `${description}: ${listed}`,
    contents: order === 'event' ? 'the records that wait' : undefined,
    // The callbacks may still clear these states, which the plan cannot show.
    unbounded: {
      states: lasting.map(([name, { kind }]) => `the ${kind} state ${show(name)}`),
      remedy:
        key.length === 0
          ? 'Make sure that the callback clears it.'
          : 'Give it a `ttl`, unless the keys are few or the callbacks clear it.',
    },
    unkept: order === 'event' ? WAITING_RECORDS : slots.length > 0 ? 'the state of' : undefined,
  };
}

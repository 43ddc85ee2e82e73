import type { Emit } from 'millrace';
import { mix } from '../dice.js';
import { type Event, keyOf, unorderedHash } from '../event.js';
import { SHUFFLED, type StepKind } from '../step.js';

export const RULE_KEYS = 12;

/** Reads the broadcast table, which changes only while no other record is on its way. */
export const lookup: StepKind = ({ dice, input }) => {
  const isKeyed = dice.oneIn(2);
  const order = isKeyed && input.traits.order !== 'none' ? 'key' : 'none';
  return {
    kind: 'process with a broadcast table',
    inputs: [input],
    options: { isKeyed },
    features: [],
    traits: { ...input.traits, ...SHUFFLED, order },
    build(id, { streamOf, rules }) {
      const spec = {
        broadcast: { rules: rules() },
        onRecord(event: Event, { broadcast }: { broadcast: { rules: Rules } }, emit: Emit<Event>): undefined {
          const rule = broadcast.rules.get(keyOf(event.value % RULE_KEYS));
          emit({ ...event, value: mix(event.value, rule?.value ?? -1, unorderedHash(broadcast.rules.rows)) });
        },
      };
      return isKeyed ? streamOf(input).keyBy('key').process(id, spec) : streamOf(input).process(id, spec);
    },
  };
};

interface Rules {
  readonly rows: readonly Event[];
  get(key: string): Event | undefined;
}

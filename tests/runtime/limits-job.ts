/** An event says what to do with a text or a value of some size. */
import { count, distinct, type Emit, job, mapState, timer, tumbling, valueState } from 'millrace';

export interface Event {
  key: string;
  at: number;
  use?: 'map key' | 'tag' | 'state' | 'record';
  text?: string;
  levels?: number;
}

/** Each level holds the next twice if `isDoubled`, so a walk that goes on past the limit never ends. */
function nested(levels: number, isDoubled = false): unknown {
  let value: unknown = 1;
  for (let level = 0; level < levels; level++) value = isDoubled ? [value, value] : [value];
  return value;
}

export const valueWith = (levels: number): unknown => {
  if (levels < Infinity) return nested(levels, levels > 1000);
  const cycle: unknown[] = [];
  cycle.push(cycle, cycle);
  return cycle;
};

export default job(import.meta.url, (flow, _params: unknown) => {
  const events = flow.input<Event>('events', { time: 'at' });
  const used = events.keyBy('key').process('use', {
    state: { map: mapState<string, number>(), timer: timer<string>(), value: valueState<unknown>() },
    onRecord({ use, text = '', levels = 0 }, { state }, emit: Emit<unknown>) {
      if (use === 'map key') state.map.set(text, 1);
      if (use === 'tag') state.timer.set(1, text);
      if (use === 'state') state.value.set(valueWith(levels));
      if (use === 'record') emit(valueWith(levels));
    },
    onTimer() {},
  });
  const counts = events
    .filter(({ use }) => use === undefined)
    .keyBy('at')
    .window(tumbling('1s'))
    .aggregate('counts', { events: count(), texts: distinct(({ text = '' }) => text) });
  return {
    events,
    used: used.output('used'),
    counts: counts.output('counted'),
    rejects: flow.rejects.output('rejected'),
  };
});

/** `process` with each kind of state, with timers, in event order and with a broadcast table, restored after every input. */
import {
  aggregatingState,
  type Emit,
  listState,
  mapState,
  mean,
  reducingState,
  type SlotOptions,
  timer,
  valueState,
} from '../../../src/index.js';
import {
  clock,
  END,
  type Item,
  type OperatorCase,
  record,
  rightRecord,
  testOperator,
  watermark,
} from '../../harness/operator.js';

/** A positive value is written to every kind of state, a negative one clears them, and 0 reads them. */
function everyState(options: SlotOptions<number>): OperatorCase['build'] {
  return (items) =>
    items.keyBy('key').process('state', {
      state: {
        last: valueState<number>(options),
        list: listState<number>({ ...options, max: 2 }),
        map: mapState<number, number>(options),
        product: reducingState<number>((a, b) => a * b, options),
        average: aggregatingState(mean<Item>('value'), options),
      },
      onRecord(item, { state }, emit: Emit<string>) {
        const { last, list, map, product, average } = state;
        const { value } = item;
        if (value > 0) {
          last.set(value);
          list.push(value);
          map.set(value % 2, value);
          product.add(value);
          average.add(item);
        } else if (value < 0) {
          for (const handle of Object.values(state)) handle.clear();
        } else {
          const entries = [...map].map(([name, held]) => `${name}=${held}`).sort();
          emit(
            `${last.get() ?? '-'} [${[...list.items]}] {${entries}} ${product.get() ?? '-'} ${average.get() || '-'}`,
          );
        }
      },
    });
}

const EMPTY = '- [] {} - -';

/** A record sets the timer that its value tags to its own time. A negative value clears that timer. */
function alarms(on: 'event' | 'wall'): OperatorCase['build'] {
  return (items) =>
    items.keyBy('key').process('alarms', {
      state: { alarm: timer<number>({ clock: on }) },
      onRecord({ at, value }, { state }) {
        if (value < 0) state.alarm.clear(-value);
        else state.alarm.set(at, value);
      },
      onTimer({ tag, at }, { key }, emit: Emit<string>) {
        emit(`${key.key} #${tag} at ${at}`);
      },
    });
}

/** The value of each record is multiplied by that of its key's row in a table that the second source writes. */
function priced(order: 'arrival' | 'event'): OperatorCase['build'] {
  return (items, rates) =>
    items.keyBy('key').process('priced', {
      order,
      broadcast: { rates: rates.keyBy('key').latest('rates', { order, deleteIf: ({ value }) => value < 0 }) },
      onRecord({ key, value }, { broadcast }, emit: Emit<string>) {
        emit(`${value * (broadcast.rates.get(key)?.value ?? 0)}, of ${broadcast.rates.rows.length} rates`);
      },
    });
}

const CLOCKS = [
  ['event', watermark],
  ['wall', clock],
] as const;

testOperator([
  {
    name: 'every kind of state',
    build: everyState({}),
    script: [
      [record('a', 0, 2)],
      [record('b', 0, 9)],
      [record('a', 0, 3)],
      [record('a', 0, 4)],
      [record('a', 0), '4 [3,4] {0=4,1=3} 24 3'],
      [record('a', 0, -1)],
      [record('a', 0), EMPTY],
      [record('b', 0), '9 [9] {1=9} 9 9'],
      [END],
    ],
  },
  ...CLOCKS.flatMap(([on, advance]): OperatorCase[] => [
    {
      name: `state with a TTL on the ${on} clock`,
      build: everyState({ ttl: '10ms', clock: on }),
      script: [
        [record('a', 0, 2)],
        [advance(4)],
        [record('a', 4, 3)],
        [advance(10)],
        [record('a', 10), '3 [3] {1=3} 6 2.5'],
        [advance(14)],
        [record('a', 14), EMPTY],
        [END],
      ],
    },
    {
      name: `state with a TTL that reads refresh, on the ${on} clock`,
      build: everyState({ ttl: '10ms', clock: on, refreshOn: 'read' }),
      script: [
        [record('a', 0, 2)],
        [advance(8)],
        [record('a', 8), '2 [2] {0=2} 2 2'],
        [advance(16)],
        [record('a', 16), '2 [2] {0=2} 2 2'],
        [advance(26)],
        [record('a', 26), EMPTY],
        [END],
      ],
    },
    {
      name: `timers on the ${on} clock`,
      build: alarms(on),
      script: [
        [record('a', 10, 1)],
        [record('a', 10, 2)],
        [record('b', 10, 1)],
        [record('b', 12, 3)],
        [record('a', 20, 1)],
        [record('b', 0, -3)],
        [advance(9)],
        [advance(15), 'a #2 at 10', 'b #1 at 10'],
        [advance(20), 'a #1 at 20'],
        [END],
      ],
    },
  ]),
  {
    name: 'event order, in which a record comes before the timers of its time',
    build: (items) =>
      items.keyBy('key').process('ordered', {
        order: 'event',
        state: { seen: listState<number>(), alarm: timer() },
        onRecord({ at, value }, { state }) {
          state.seen.push(value);
          if (!state.alarm.has()) state.alarm.set(at + 4);
        },
        onTimer({ at }, { state }, emit: Emit<string>) {
          emit(`[${[...state.seen.items]}] at ${at}`);
        },
      }),
    script: [
      [record('a', 5, 3)],
      [record('a', 6, 4)],
      [record('a', 1, 1)],
      [watermark(2)],
      [record('a', 3, 2)],
      [watermark(6), '[1,2,3] at 5'],
      [record('a', 4, 5), 'rejected (late)'],
      [END, '[1,2,3,4] at 10'],
    ],
  },
  {
    name: 'a broadcast table',
    build: priced('arrival'),
    script: [
      [record('a', 0, 1), '0, of 0 rates'],
      [rightRecord('a', 0, 10)],
      [rightRecord('b', 0, 20)],
      [record('a', 0, 2), '20, of 2 rates'],
      [rightRecord('a', 0, -1)],
      [record('b', 0, 3), '60, of 1 rates'],
      [END],
    ],
  },
  {
    name: 'a broadcast table in event order',
    build: priced('event'),
    script: [
      [rightRecord('a', 8, 100)],
      [record('a', 5, 2)],
      [record('a', 9, 3)],
      [rightRecord('a', 3, 10)],
      [watermark(6), '20, of 1 rates'],
      [END, '300, of 1 rates'],
    ],
  },
]);

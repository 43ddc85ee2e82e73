/** What the queries share: their input, their output and one aggregate. */
import { type Aggregator, type Flow, fold, type Stream } from 'millrace';
import { digests, generated, type Params } from '../harness.js';
import { recordDigest } from './digest.js';
import { type Auction, type Bid, type Event, event, type Person, USUAL_RATE } from './events.js';

export interface Site {
  readonly events: Stream<Event>;
  people(): Stream<Person>;
  auctions(): Stream<Auction>;
  bids(): Stream<Bid>;
}

/** Every query reads all three kinds of event, and all of them count towards its rate. */
export function site(flow: Flow, params: Params): Site {
  const { rate = USUAL_RATE } = params;
  const source = generated(params, (i) => event(i, rate));
  const events = flow.from('events', source, { time: 'dateTime', disorder: '4s' });
  return {
    events,
    people: () => events.filter((one) => one.kind === 'person'),
    auctions: () => events.filter((one) => one.kind === 'auction'),
    bids: () => events.filter((one) => one.kind === 'bid'),
  };
}

/** The rows' fields must be in the order of the columns in `sql.ts`. The result is a port for a simulation. */
export function publish<Row extends object>(rows: Stream<Row>, params: Params): { digested: Stream<number> } {
  const digested = rows.map(recordDigest);
  digested.to('digests', digests(params));
  return { digested };
}

/** All the records that share the highest number. `top` would break the tie. */
export function highest<T>(by: (record: T) => number): Aggregator<T, T[]> {
  const add = (best: T[], record: T): T[] => {
    if (best.length === 0 || by(record) > by(best[0]!)) return [record];
    if (by(record) === by(best[0]!)) best.push(record);
    return best;
  };
  return fold({ init: (): T[] => [], add, merge: (a, b) => b.reduce(add, a), result: (best) => best });
}

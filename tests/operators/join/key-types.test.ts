import { describe, expect, it } from 'vitest';
import { type Emit, type Scalar, type SourceStream, type Stream, tumbling } from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { inline, NOW, scripted } from '../../harness/simulated.js';

type Side = { shop: string; id: Scalar; at: number };
type Meet = (left: SourceStream<Side>, right: SourceStream<Side>) => Stream<boolean>;

const keyed = (side: SourceStream<Side>) => side.keyBy('shop', 'id');
const isFound = (_: Side, other: unknown): boolean => other !== undefined;

const MEETINGS: Record<string, Meet> = {
  join: (left, right) => keyed(left).join('meet', keyed(right), { ttl: '1h' }, isFound),
  leftJoin: (left, right) => keyed(left).leftJoin('meet', keyed(right), { ttl: '1h' }, isFound),
  intervalJoin: (left, right) => keyed(left).intervalJoin('meet', keyed(right), { from: '0ms', to: '1s' }, isFound),
  windowJoin: (left, right) => keyed(left).windowJoin('meet', keyed(right), tumbling('1s'), isFound),
  lookup: (left, right) =>
    keyed(left).lookup('meet', keyed(right).latest('table'), (_, rows) => [...rows].length > 0, { order: 'event' }),
};

const broadcast: Meet = (left, right) =>
  keyed(left).process('meet', {
    order: 'event',
    broadcast: { table: keyed(right).latest('table') },
    onRecord: ({ shop, id }, context, emit: Emit<boolean>) => emit(context.broadcast.table.get(shop, id) !== undefined),
  });

async function matchesOf(meet: Meet, lefts: readonly Scalar[], rights: readonly Scalar[]): Promise<number> {
  const job = inline((flow) => {
    const [left, right] = ['left', 'right'].map((id) => flow.from(id, scripted<Side>(), { time: 'at' }));
    return { left: left!, right: right!, met: meet(left!, right!) };
  });
  const simulation = simulate(job, { now: NOW, workers: 3 });
  simulation.ports.right.push(...rights.map((id) => ({ shop: 'a', id, at: 0 })));
  await simulation.advanceTo(NOW);
  await simulation.crash({ workers: 2 });
  simulation.ports.left.push(...lefts.map((id) => ({ shop: 'a', id, at: 0 })));
  await simulation.finish();
  return simulation.ports.met.take().filter(Boolean).length;
}

const LARGE = 2n ** 60n;

describe.each(Object.entries({ ...MEETINGS, broadcast }))('%s', (_, meet) => {
  it.each([
    [[501], [501n], /bigints/],
    [[7001], ['7001'], /strings/],
    [['1.5'], [1.5], /numbers/],
    [[LARGE], [String(LARGE)], /strings/],
    [[1, '2'], [1, 2], /numbers/],
  ])('of the keys %o with %o stops, and names the field and the types', async (lefts, rights, types) => {
    const error = await matchesOf(meet, lefts, rights).catch((thrown: Error) => thrown.message);
    expect(error).toMatch(/'id'.*never match.*step: meet/s);
    expect(error).toMatch(types);
  });

  it.each([
    [
      [1, 'guest'],
      [1, 2],
    ],
    [[1, LARGE], [LARGE]],
    [['12', 'ab'], ['ab']],
  ])('of the keys %o with %o, where each value has one spelling, finds its match', async (lefts, rights) => {
    expect(await matchesOf(meet, lefts, rights)).toBe(1);
  });
});

it.each(Object.entries(MEETINGS))('%s of booleans with their names stops', async (_, meet) => {
  await expect(matchesOf(meet, [true], ['true'])).rejects.toThrow(/holds booleans.*holds strings/);
});

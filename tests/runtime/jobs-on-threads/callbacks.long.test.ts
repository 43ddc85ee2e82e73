import { expect, test } from 'vitest';
import { Scene } from '../../harness/scene.js';
import faulty, { type Params } from './jobs/faulty.js';
import reusing from './jobs/reusing.js';

const FILES = { 'a.csv': 'id,key,value,at\n0,ann,1,0\n1,bob,13,5\n2,cy,2,9\n' };
const record = "{ id: 1, key: 'bob', value: 13, at: 5 }";
const key = "{ key: 'bob' }";
const position = expect.stringMatching(/a\.csv:3$/);

const PLACES: [Params['at'], object][] = [
  ['time', { step: 'events', record, position }],
  ['map', { step: 'map #1, after events', record, position }],
  ['filter', { step: 'filter #2, after events', record, position }],
  ['flatMap', { step: 'flatMap #3, after events', record, position }],
  ['onRecord', { step: 'each', key, record }],
  ['sum', { step: 'summed', key, record, position }],
  ['add', { step: 'folded', key, record }],
  ['result', { step: 'folded', key }],
];

test('a throw in time is a reject, which fails a job that does not read them', async () => {
  const error = await new Scene<Params>(faulty, { at: 'time', fault: 'throw' }, FILES).failure({ workers: 2 });
  expect(error.problem).toMatch(/^The `time` function threw: RangeError: unlucky\n.*flow\.rejects/);
  expect(error.place).toEqual({ step: 'events', record, position });
});

test.each(PLACES.filter(([at]) => at !== 'time'))(
  'a throw in %s fails the job with its place, and the error as the cause',
  async (at, place) => {
    const error = await new Scene<Params>(faulty, { at, fault: 'throw' }, FILES).failure({ workers: 2 });
    expect(error.problem).toBe('RangeError: unlucky');
    expect(error.place).toEqual(place);
    expect(error.cause).toMatchObject({ name: 'RangeError', stack: expect.stringContaining('faulty.ts') });
  },
);

test.each(PLACES)('a promise from %s is refused, with its place', async (at, place) => {
  const error = await new Scene<Params>(faulty, { at, fault: 'promise' }, FILES).failure({ workers: 1 });
  expect(error.problem).toContain('callbacks are synchronous');
  expect(error.place).toEqual(place);
});

test('an object that is reused for each record counts under the key that it had each time', async () => {
  const scene = new Scene<object>(reusing, {});
  scene.feed.push([1, 2, 3]).end();
  await scene.finish({ workers: 1 });
  expect(scene.rows()).toEqual([1, 2, 3]);
});

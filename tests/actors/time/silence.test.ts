import { describe, expect, test } from 'vitest';
import { at, minute } from '../../runtime/jobs-on-threads/minutes.js';
import { counting, late, second } from './scripted.js';

describe.each([1, 3, 4])('a silent split, on %i workers', (workers) => {
  function withSilentSplit(idle?: '30s') {
    const simulation = counting({ workers, now: second(200), source: { idle } });
    const [a, b] = [simulation.ports.events.split('a'), simulation.ports.events.split('b')];
    a.push(...at(1, 61, 121));
    return { simulation, a, b, ...simulation.ports };
  }

  test('holds every window back if there is no `idle`', async () => {
    const { simulation, counts } = withSilentSplit();
    await simulation.advanceTo(second(10_000));
    expect(counts.take()).toEqual([]);
  });

  test('is left out after `idle`, and time does not go back when it speaks', async () => {
    const { simulation, a, b, counts, rejects } = withSilentSplit('30s');
    await simulation.advanceTo(second(230) - 1);
    expect(counts.take()).toEqual([]);
    await simulation.advanceTo(second(230) + 1);
    expect(counts.take()).toEqual([minute(0, 1), minute(60, 1)]);

    b.push(...at(5));
    await simulation.advanceTo(second(231));
    a.push(...at(62));
    await simulation.advanceTo(second(232));
    expect(rejects.take()).toMatchObject(late(...at(5, 62)));
    await simulation.finish();
    expect(counts.take()).toEqual([minute(120, 1)]);
  });

  test('is left out while another goes on', async () => {
    const { simulation, a, counts } = withSilentSplit('30s');
    await simulation.advanceTo(second(220));
    a.push(...at(181));
    await simulation.advanceTo(second(231));
    expect(counts.take()).toEqual([minute(0, 1), minute(60, 1), minute(120, 1)]);
  });

  test('holds time back again once it has spoken', async () => {
    const { simulation, a, b, counts, rejects } = withSilentSplit('30s');
    await simulation.advanceTo(second(231));
    expect(counts.take()).toHaveLength(2);
    b.push(...at(130));
    await simulation.advanceTo(second(232));
    a.push(...at(200));
    await simulation.advanceTo(second(233));
    expect(counts.take()).toEqual([]);
    b.push(...at(140, 190));
    await simulation.advanceTo(second(234));
    expect(counts.take()).toEqual([minute(120, 3)]);
    expect(rejects.take()).toEqual([]);
  });

  test('does not take time back by a crash', async () => {
    const { simulation, b, counts, rejects } = withSilentSplit('30s');
    await simulation.advanceTo(second(231));
    expect(counts.take()).toHaveLength(2);
    await simulation.crash({ workers: 2 });
    b.push(...at(5));
    await simulation.finish();
    expect(rejects.take()).toMatchObject(late(...at(5)));
    expect(counts.take()).toEqual([minute(120, 1)]);
  });
});

describe.each([1, 3])('on %i workers', (workers) => {
  test('the last window comes when the input ends', async () => {
    const simulation = counting({ workers, now: second(3) });
    const { events, counts } = simulation.ports;
    events.push(...at(1, 2, 3));
    events.end();
    await simulation.advanceTo(second(3));
    expect(counts.take()).toEqual([minute(0, 3)]);
  });

  test.each([0, 5])(
    'the last window comes by the clock, %i s of disorder later, if the source follows it',
    async (lag) => {
      const simulation = counting({ workers, now: second(3), source: { whenQuiet: 'advance', disorder: `${lag}s` } });
      const { events, counts, rejects } = simulation.ports;
      events.push(...at(1, 2, 3));
      await simulation.advanceTo(second(60 + lag) - 1);
      expect(counts.take()).toEqual([]);
      await simulation.advanceTo(second(60 + lag));
      expect(counts.take()).toEqual([minute(0, 3)]);
      expect(rejects.take()).toEqual([]);
    },
  );

  test('a source that follows the clock reads its backlog first', async () => {
    const simulation = counting({ workers, now: second(86_400), source: { whenQuiet: 'advance' } });
    const { events, counts, rejects } = simulation.ports;
    events.push(...at(...Array.from({ length: 600 }, (_, i) => i)));
    await simulation.advanceTo(second(86_401));
    expect(counts.take()).toEqual(Array.from({ length: 10 }, (_, i) => minute(i * 60, 60)));
    expect(rejects.take()).toEqual([]);
  });

  test.each([undefined, '30s'] as const)('a source that holds keeps its last window, with `idle` %s', async (idle) => {
    const simulation = counting({ workers, now: second(3), source: { idle } });
    const { events, counts } = simulation.ports;
    events.push(...at(1, 2, 3));
    await simulation.advanceTo(second(86_400));
    expect(counts.take()).toEqual([]);
    await simulation.finish();
    expect(counts.take()).toEqual([minute(0, 3)]);
  });

  test.each([1, 2, 3, 4, 5])('a split that waits its turn is not idle, with seed %i', async (seed) => {
    const simulation = counting({ workers, seed, now: second(1000), source: { idle: '1s' } });
    const { events, counts, rejects } = simulation.ports;
    events.split('a').push(...at(1, 600));
    events.split('b').push(...at(2, 3));
    await simulation.advanceTo(second(1010));
    expect(counts.take()).toEqual([minute(0, 3)]);
    expect(rejects.take()).toEqual([]);
  });
});

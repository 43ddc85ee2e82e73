/** No result may depend on when cleaning runs, so each case is played with the cleaner at work and with it held back. */
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { readStatePage } from '../../../src/checkpoint/inspect/read.js';
import { checkpointsIn, readManifest } from '../../../src/checkpoint/stored/manifest.js';
import {
  aggregatingState,
  distinct,
  type Emit,
  listState,
  mapState,
  type SlotOptions,
  timer,
  valueState,
} from '../../../src/index.js';
import { StateTable } from '../../../src/state/cache/state-table.js';
import { Cleaner } from '../../../src/state/timers/cleaner.js';
import { simulate } from '../../../src/testing/index.js';
import { MemoryDisk, MemoryFiles } from '../../../src/testing/memory-storage.js';
import { SimulatedAttempt } from '../../../src/testing/simulated-attempt.js';
import { inline, NOW, scripted } from '../../harness/simulated.js';

type Edit = { key: string; at: number; does: string; names?: number[] };

const TIME = { time: 'at', disorder: 'any' } as const;
const range = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, i) => from + i);

let disk: MemoryDisk;

// The simulations of one test share a disk, so a later one resumes from the checkpoint of an earlier one.
beforeEach(() => {
  const { start } = SimulatedAttempt;
  let attempts = 0;
  let running: SimulatedAttempt | undefined;
  disk = new MemoryDisk('shared');
  vi.spyOn(SimulatedAttempt, 'start').mockImplementation(async (parts) => {
    running?.abandon();
    running = await start({ ...parts, disk, attempt: String(++attempts) });
    return running;
  });
});
afterEach(() => vi.restoreAllMocks());

/** Returns the latest checkpoint's rows, read in small pages. */
async function inspected(step: string): Promise<string[]> {
  const files = new MemoryFiles(disk.files, async () => {});
  const manifest = await readManifest(files, checkpointsIn(await files.list()).at(-1)!);
  const rows: string[] = [];
  let after: string | undefined;
  do {
    const page = await readStatePage(files, manifest, { step, key: [], limit: 17, after });
    rows.push(...page.rows.map(({ key, state, part }) => `${key.key} ${state} ${part}`));
    after = page.next;
  } while (after !== undefined);
  return rows.sort();
}

const everyState = (options: SlotOptions<number>) =>
  inline((flow) => {
    const edits = flow.from('edits', scripted<Edit>(), TIME);
    const lines = edits.keyBy('key').process('states', {
      state: {
        value: valueState<number>(options),
        list: listState<number>(options),
        map: mapState<number, number>(options),
        members: aggregatingState(distinct<{ name: number }>('name'), { ttl: options.ttl, clock: options.clock }),
      },
      onRecord({ key, does, names = [] }, { state }, emit: Emit<string>) {
        const { value, list, map, members } = state;
        if (does === 'clear') map.clear();
        for (const name of names) {
          value.set(name);
          list.push(name);
          map.set(name, name);
          members.add({ name });
        }
        if (does !== 'read') return;
        const [listed, mapped] = [[...list.items], [...map].map(([name]) => name)];
        const found = range(0, 400).filter((name) => map.has(name));
        emit(`${key} ${value.get()} ${members.get()} ${list.size} [${listed}] [${mapped}] [${found}]`);
      },
    });
    return { edits, lines };
  });

describe.each([true, false])('cleaning runs: %s', (isCleaned) => {
  beforeEach(() => {
    if (!isCleaned) vi.spyOn(Cleaner.prototype, 'step').mockReturnValue(false);
  });

  describe.each([undefined, '0.02MB'] as const)('memory %s', (memory) => {
    const other = { event: 'wall', wall: 'event' } as const;
    const changes = (['event', 'wall'] as const).flatMap((clock) =>
      ['removed', 'removed with a new version', 'moved', 'removed after the end'].map(
        (change) => [clock, change] as const,
      ),
    );

    it.each(changes)('a TTL on the %s clock that is %s brings back nothing', async (clock, change) => {
      const write = (key: string, at: number, names: number[]): Edit => ({ key, at, does: 'write', names });
      const early = [
        ...['small', 'small gone'].map((key) => write(key, NOW, [1, 2])),
        ...['large', 'large gone', 'cleared'].map((key) => write(key, NOW, range(0, 200))),
      ];
      const late = [
        write('small', NOW + 5000, [3]),
        write('large', NOW + 5000, range(200, 400)),
        write('cleared', NOW + 5000, range(100, 300)),
        { ...write('cleared', NOW + 5000, range(150, 250)), does: 'clear' },
      ];
      const before = simulate(everyState({ ttl: '10s', clock }), { now: NOW, workers: 1, memory });
      before.ports.edits.push(...early);
      await before.advanceTo(NOW + 5000);
      before.ports.edits.push(...late);
      before.ports.edits.watermark(NOW + 10_000);
      await before.advanceTo(NOW + 10_000);
      const hasEnded = change === 'removed after the end';
      if (hasEnded) await before.finish();

      const options: SlotOptions<number> = change === 'moved' ? { ttl: '10s', clock: other[clock] } : {};
      const version = change.endsWith('version') ? { version: 1, migrate: (old: unknown) => old as number } : {};
      const after = simulate(everyState({ ...options, ...version }), { now: NOW + 10_000, workers: 2, memory });
      const split = after.ports.edits.split(hasEnded ? 'later' : 'main');
      if (!hasEnded) {
        split.push(...early, ...late);
        split.watermark(NOW + 10_000);
      }
      split.push(...early.map(({ key }) => ({ key, at: NOW + 10_001, does: 'read' })));
      await after.advanceTo(NOW + 10_000);
      const [large, refilled, listed] = [range(200, 400), range(150, 250), [...range(100, 300), ...range(150, 250)]];
      expect(after.ports.lines.take().sort()).toEqual([
        `cleared 249 300 300 [${listed}] [${refilled}] [${refilled}]`,
        `large 399 400 200 [${large}] [${large}] [${large}]`,
        'large gone undefined 0 0 [] [] []',
        'small 3 3 1 [3] [3] [3]',
        'small gone undefined 0 0 [] [] []',
      ]);
      expect((await inspected('states')).filter((row) => row.includes('gone'))).toEqual([]);
    });

    it('inspection hides the entries that were cleared', async () => {
      const simulation = simulate(everyState({}), { now: NOW, workers: 2, memory });
      const refills = { a: [], b: [7], c: range(50, 150) };
      for (const [key, names] of Object.entries(refills)) {
        simulation.ports.edits.push({ key, at: NOW, does: 'write', names: range(0, 100) });
        simulation.ports.edits.push({ key, at: NOW, does: 'clear', names });
      }
      simulation.ports.edits.push({ key: 'd', at: NOW, does: 'write', names: range(0, 100) });
      await simulation.advanceTo(NOW);
      const kept = Object.entries({ ...refills, d: range(0, 100) });
      const rows = (await inspected('states')).filter((row) => !/ (value|list|members) /.test(row));
      expect(rows).toEqual(kept.flatMap(([key, names]) => names.map((name) => `${key} map ${name}`)).sort());
    });
  });

  it.each([3, 100])('a walk of %d entries does not show an expired one that is set meanwhile', async (size) => {
    const job = inline((flow) => {
      const edits = flow.from('edits', scripted<Edit>(), TIME);
      const lines = edits.keyBy('key').process('walks', {
        state: { map: mapState<number, number>({ ttl: '10s' }) },
        onRecord({ does, names = [] }, { state: { map } }, emit: Emit<number>) {
          for (const name of names) map.set(name, name);
          for (const [name] of does === 'walk' ? map : []) {
            emit(name);
            map.set(1, 1);
          }
        },
      });
      return { edits, lines };
    });
    const simulation = simulate(job, { now: NOW, workers: 1 });
    const { edits, lines } = simulation.ports;
    edits.push({ key: 'a', at: 0, does: 'write', names: range(0, size) });
    edits.push({ key: 'a', at: 5000, does: 'write', names: [0] });
    edits.watermark(10_000);
    await simulation.advanceTo(NOW);
    edits.push({ key: 'a', at: 10_001, does: 'walk' });
    await simulation.advanceTo(NOW);
    expect(lines.take()).toEqual([0]);
  });

  it('a small map that is emptied and given a large value shows nothing that was cleared', async () => {
    const job = inline((flow) => {
      const edits = flow.from('edits', scripted<Edit>(), TIME);
      const lines = edits.keyBy('key').process('maps', {
        state: { map: mapState<number, string>() },
        onRecord({ does, names = [] }, { state: { map } }, emit: Emit<string>) {
          if (does !== 'write') map.clear();
          for (const name of names) map.set(name, does === 'replace' ? 'x'.repeat(2000) : 'x');
          if (does === 'replace') emit(`${map.has(2)} ${[...map].map(([name]) => name)}`);
        },
      });
      return { edits, lines };
    });
    const simulation = simulate(job, { now: NOW, workers: 1 });
    simulation.ports.edits.push(
      { key: 'a', at: 0, does: 'write', names: range(0, 100) },
      { key: 'a', at: 0, does: 'clear', names: [1] },
      { key: 'b', at: 0, does: 'write', names: range(0, 100) },
      { key: 'a', at: 0, does: 'replace', names: [1] },
    );
    await simulation.advanceTo(NOW);
    expect(simulation.ports.lines.take()).toEqual(['false 1']);
  });

  /** A record with names writes the value, and any other sets a wall timer to its time, which reports the value. */
  const reporting = (clock: 'event' | 'wall') =>
    inline((flow) => {
      const edits = flow.from('edits', scripted<Edit>(), TIME);
      const lines = edits.keyBy('key').process('reports', {
        state: { value: valueState<number>({ ttl: '10s', clock }), report: timer({ clock: 'wall' }) },
        onRecord({ at, names }, { state }) {
          if (names === undefined) state.report.set(at);
          else state.value.set(1);
        },
        onTimer: (_, { state }, emit: Emit<string>) => emit(`${state.value.get()}`),
      });
      return { edits, lines };
    });

  it('a wall timer that is set in the past does not see what has expired since', async () => {
    const simulation = simulate(reporting('wall'), { now: NOW, workers: 1 });
    simulation.ports.edits.push({ key: 'a', at: NOW, does: 'write', names: [] });
    await simulation.advanceTo(NOW + 11_000);
    simulation.ports.edits.push({ key: 'a', at: NOW + 5000, does: 'report' });
    await simulation.advanceTo(NOW + 11_000);
    expect(simulation.ports.lines.take()).toEqual(['undefined']);
  });

  it.each([false, true])('a wall timer after the end sees the last watermark, with a crash: %s', async (crashes) => {
    const simulation = simulate(reporting('event'), { now: NOW, workers: 1 });
    const { edits, lines } = simulation.ports;
    edits.push({ key: 'a', at: 0, does: 'write', names: [] }, { key: 'a', at: NOW + 1000, does: 'report' });
    edits.watermark(10_000);
    edits.end();
    await simulation.advanceTo(NOW);
    if (crashes) await simulation.crash();
    await simulation.advanceTo(NOW + 1000);
    expect(lines.take()).toEqual(['undefined']);
  });

  it.each(['list', 'map'] as const)('reading the oldest of a %s does not pass the same expired ones', async (kind) => {
    const job = inline((flow) => {
      const edits = flow.from('edits', scripted<Edit>(), { time: 'at' });
      const lines = edits.keyBy('key').process('queues', {
        state: { list: listState<number>({ ttl: '200ms' }), map: mapState<number, number>({ ttl: '200ms' }) },
        onRecord({ at }, { state: { list, map } }, emit: Emit<number>) {
          if (kind === 'list') list.push(at);
          else map.set(at, at);
          const [oldest] = kind === 'list' ? list.items : map;
          emit(typeof oldest === 'number' ? oldest : oldest![0]);
        },
      });
      return { edits, lines };
    });
    const peek = vi.spyOn(StateTable.prototype, 'peek');
    const times = range(0, kind === 'list' ? 4000 : 1000);
    const simulation = simulate(job, { now: NOW, workers: 1 });
    simulation.ports.edits.push(...times.map((at) => ({ key: 'a', at, does: 'write' })));
    await simulation.advanceTo(NOW);
    expect(simulation.ports.lines.take()).toEqual(times.map((at) => Math.max(at - 199, 0)));
    expect(peek.mock.calls.length).toBeLessThan(times.length * 10);
  });
});

it('what has expired by the end of the input stays expired for a wall timer after a restart', async () => {
  const job = inline((flow) => {
    const edits = flow.from('edits', scripted<Edit>(), TIME);
    const lines = edits.keyBy('key').process('reports', {
      state: { value: valueState<number>({ ttl: '10s' }), report: timer({ clock: 'wall' }), unused: timer() },
      onRecord({ key }, { state }) {
        state.value.set(1);
        if (key === '50') state.report.set(NOW + 1000);
      },
      onTimer: (_, { state }, emit: Emit<string>) => emit(`${state.value.get()}`),
    });
    return { edits, lines };
  });
  const simulation = simulate(job, { now: NOW, workers: 1 });
  const { edits, lines } = simulation.ports;
  edits.push(...range(0, 2000).map((at) => ({ key: String(at), at, does: 'write' })));
  edits.watermark(10_000);
  await simulation.advanceTo(NOW);
  // The last walk is too recent for another to be due.
  edits.watermark(10_100);
  edits.end();
  await simulation.advanceTo(NOW);
  await simulation.crash();
  await simulation.advanceTo(NOW + 1000);
  expect(lines.take()).toEqual(['undefined']);
});

it('a cleaner that always has work leaves the other clock its turn', async () => {
  const simulation = simulate(everyState({ ttl: '10s', clock: 'wall' }), { now: NOW, workers: 1 });
  simulation.ports.edits.push({ key: 'a', at: NOW, does: 'write', names: [1] });
  await simulation.advanceTo(NOW);
  const { step } = Cleaner.prototype;
  let busySteps = 20;
  let stepsOnTheWall = 0;
  // Event time is far behind the wall clock here, which tells the two cleaners apart.
  vi.spyOn(Cleaner.prototype, 'step').mockImplementation(function (this: Cleaner, passed) {
    if (passed < NOW) return --busySteps > 0;
    if (busySteps > 0) stepsOnTheWall++;
    return step.call(this, passed);
  });
  await simulation.advanceTo(NOW);
  expect(stepsOnTheWall).toBeGreaterThan(0);
});

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { start } from 'millrace';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { overviewOf, readStatePage } from '../../src/checkpoint/inspect/read.js';
import type { StateQuery, StateRow } from '../../src/checkpoint/inspect/types.js';
import { checkpointsIn, type Manifest, readManifest } from '../../src/checkpoint/stored/manifest.js';
import { FolderStore } from '../../src/objects/folder.js';
import inspected, { EVENTS, KEYS } from './inspected-job.js';

const dir = mkdtempSync(join(tmpdir(), 'millrace-inspect-'));
const files = new FolderStore(join(dir, 'checkpoints'));
let manifest: Manifest;

const latestIn = async (from: FolderStore): Promise<Manifest> =>
  readManifest(from, checkpointsIn(await from.list()).at(-1)!);

// The second run deletes and drops what the segments of the first still hold, and has other partitions.
beforeAll(async () => {
  for (const [events, workers, recordsIn] of [
    [3, 1, 3 + KEYS.length],
    [5, 2, 2],
  ] as const) {
    const app = await start(inspected, { dir, workers, checkpoint: false, params: { events } });
    await vi.waitFor(() => expect(app.status().recordsIn).toBe(recordsIn), { timeout: 60_000 });
    await app.stop();
  }
  manifest = await latestIn(files);
}, 120_000);
afterAll(() => rmSync(dir, { recursive: true, force: true }));

async function read(step: string, query: Partial<StateQuery> = {}, from = { files, manifest }): Promise<StateRow[]> {
  const rows: StateRow[] = [];
  let after: string | undefined;
  do {
    const page = await readStatePage(from.files, from.manifest, { step, key: [], limit: 1000, ...query, after });
    expect(page.rows.length).toBeLessThanOrEqual(query.limit ?? 1000);
    rows.push(...page.rows);
    after = page.next;
  } while (after !== undefined);
  return rows;
}

const [, two, , eight, sixteen] = EVENTS;
const MIXED = { mean: 12, highest: { n: 16 }, 'a "b", {c}': 2, bits: 2, about: 2, total: 24 };

test('a key shows each of its states, with expiries, and nothing that was deleted', async () => {
  const rows = await read('process', { key: ['ada'] });
  expect(rows.map(({ state, part, value, expiresAt }) => [state, part, value, expiresAt])).toEqual([
    ['value', undefined, 16, 74_000],
    ...[1, 2, 8, 16].map((n, i) => ['list', `item ${i + 1}`, n, 74_000]),
    ['map', '1', 'n 8', 71_000],
    ['map', '3', 'n 16', 74_000],
    ['reduced', undefined, 27, undefined],
    ['mean', undefined, 6.75, undefined],
    ['items', undefined, 3, undefined],
    ...[1, 2, 3].map((item) => ['items', 'member', item, undefined]),
    ['due', '"remind"', { firesAt: '1970-01-01T00:01:14Z', clock: 'event' }, undefined],
  ]);
});

test('what JSON lacks is tagged, and an instance is not decoded', async () => {
  expect((await read('process', { key: ['bob'] }))[0]!.value).toEqual([
    { $instance: 'money', sizeBytes: 1 },
    { $bigint: '5' },
    { $set: [{ $number: 'NaN' }] },
    { $date: '1970-01-01T00:00:00.000Z' },
    { $object: { $map: 1 } },
  ]);
});

// biome-ignore format: a step a line
const WINDOWS: [step: string, key: string[], rows: [state: string, start: number | undefined, end: number | undefined, value: unknown][]][] = [
  ['tumbling', [], [['window', 10_000, 15_000, MIXED]]],
  ['spread', [], [['window', 10_000, 15_000, { total: 24, different: 2 }]]],
  ['spread #distinct different', ['ada', '3'], [['seen', 10_000, 15_000, true]]],
  ['keyless', [], [['window', 10_000, 15_000, { total: 24, different: 2 }]]],
  ['keyless #distinct different', ['3'], [['seen', 10_000, 15_000, true]]],
  ['sliding', ['ada'], [['pane', 0, 5000, { total: 3 }], ['pane', 10_000, 15_000, { total: 24 }]]],
  ['sliding spread', ['ada'], [0, 5000, 10_000].map((start) => ['window', start, start + 10_000, { different: 2, ns: 2 }])],
  ['sliding spread #distinct different', ['bob'], [['seen', 0, 10_000, true]]],
  ['sliding spread #distinct ns', ['bob'], [['seen', 0, 10_000, true]]],
  ['calendar', ['bob'], [['window', -3_600_000, Date.parse('1970-01-31T23:00Z'), { total: 4 }]]],
  ['session', [], [['window', 11_000, 13_000, { total: 8 }], ['window', 14_000, 16_000, { total: 16 }]]],
  ['session reduce', [], [['window', 11_000, 13_000, eight], ['window', 14_000, 16_000, sixteen]]],
  ['session records', [], [
    ['window', 11_000, 13_000, 'holds records'], ['window', 14_000, 16_000, 'holds records'],
    ['record', 11_000, 13_000, eight], ['record', 14_000, 16_000, sixteen],
  ]],
  ['triggered', [], [['window', 10_000, 15_000, { total: 24, highest: { n: 16 } }], ['window', 10_000, 15_000, { state: 2, timers: [] }]]],
  ['count', ['ada'], [['window', undefined, undefined, 4], ['window', undefined, undefined, { total: 16 }]]],
  ['sliding count', ['ada'], [['window', undefined, undefined, 4], ['record', undefined, undefined, eight], ['record', undefined, undefined, sixteen]]],
  ['first', [], [['seen', 10_000, 15_000, true]]],
  ['bloom', [], [['filter', 10_000, 15_000, { $instance: 'millrace.BloomFilter', sizeBytes: expect.any(Number) }]]],
];

test.each(WINDOWS)('the open windows of %s have their bounds and contents', async (step, key, expected) => {
  const rows = await read(step, { key });
  expect(rows.map(({ state, window, value }) => [state, window?.start, window?.end, value])).toEqual(expected);
});

test('held records have their side and their own time', async () => {
  const held = async (step: string): Promise<unknown[]> =>
    (await read(step, { key: ['ada'] })).flatMap(({ state, time, value }) => (time ? [[state, time, value]] : []));
  for (const step of ['ordered', 'lookup']) {
    expect(await held(step)).toEqual([eight, sixteen].map((event) => ['waiting', event!.at, event]));
  }
  expect(await held('coGroup')).toEqual(
    expect.arrayContaining([
      ['record', 11_000, { left: eight }],
      ['record', 14_000, { right: sixteen }],
    ]),
  );
  expect(await held('join')).toEqual([
    ...[EVENTS[0], two, eight].map((event) => ['left', event!.at, event]),
    ['unpaired left', 14_000, sixteen],
    ['right', 2000, two],
  ]);
  expect((await read('operator')).map(({ value }) => value as number).sort((a, b) => a - b)).toEqual([1, 2, 4, 8, 16]);
});

test('tables show their rows, by any leading part of the key, and not the deleted ones', async () => {
  const rowsOf = async (step: string, ...key: string[]): Promise<unknown[]> =>
    (await read(step, { key }))
      .filter(({ state }) => state === 'row')
      .map(({ value, expiresAt }) => [value, expiresAt]);
  expect(await rowsOf('latest', 'ada')).toEqual([
    [two, 62_000],
    [sixteen, 74_000],
  ]);
  expect(await rowsOf('patch', 'ada')).toHaveLength(3);
  expect(await rowsOf('patch', 'ada', '1')).toEqual([[eight, undefined]]);
  expect(await rowsOf('aggregate', 'ada')).toEqual([
    [{ ...MIXED, mean: 6.75, 'a "b", {c}': 3, bits: 3, about: 3, total: 27 }, 74_000],
  ]);
  expect(await rowsOf('groups', 'ada')).toEqual([[{ rows: 2, low: 2, high: 16, different: 2 }, undefined]]);
  expect((await read('groups', { key: ['ada'] })).slice(1).map(({ value }) => value)).toEqual([2, 3]);
  // Whether the change at 1 s has been trimmed yet depends on how far the lookup had come at the stop.
  const deleted = (await read('latest', { key: ['ada', '1'] })).map(({ state, time }) => `${state} ${time}`);
  expect(deleted.join(', ')).toMatch(/^(?:former row 1000, )?former row 11000$/);
});

test('typed text finds a key of any type, and a scan finds each key once', async () => {
  const ids = async (...key: string[]): Promise<unknown[]> =>
    (await read('keys seen', { key, limit: 300 })).map((row) => row.key.id);
  expect(new Set(await ids('7'))).toEqual(new Set([7, '7', 7n]));
  for (const id of [1.5, true, '日本']) expect(await ids(String(id))).toEqual([id]);
  expect(await ids('007')).toEqual([]);
  expect(await ids()).toHaveLength(KEYS.length);
  expect(new Set(await ids())).toEqual(new Set(KEYS));
});

test('every step gives the same rows in pages of any size, and none of them raw', async () => {
  for (const { id, states } of overviewOf(manifest).steps.filter((step) => step.id !== 'keys seen')) {
    const rows = await read(id);
    expect(rows.filter(({ isRaw, state }) => isRaw || !states.includes(state))).toEqual([]);
    expect(await read(id, { limit: id === 'large' ? 7 : 1 })).toEqual(rows);
  }
});

test('a long list keeps its order, and a large value is cut unless it is asked for whole', async () => {
  const rows = await read('large', { key: ['ada'] });
  expect(rows.slice(0, -1).map(({ value }) => value)).toEqual(Array.from({ length: 200 }, (_, i) => i));
  expect(rows.at(-1)).toMatchObject({ isCut: true, value: expect.stringMatching(/^x{1000,2000}… \(\d+ more\)$/) });
  expect(await read('large', { key: ['bob'] })).toMatchObject([
    { isCut: true, value: { $tooLarge: expect.any(Number) } },
  ]);
  expect((await read('large', { key: ['bob'], isWhole: true }))[0]!.value).toHaveLength(2 ** 21);
});

test('a slot that is not understood is shown raw', async () => {
  const steps = manifest.steps.map((step) =>
    step.kind === 'keyed' && step.id === 'session'
      ? { ...step, schema: { ...step.schema, operator: 'a later kind' } }
      : step,
  );
  expect(await read('session', {}, { files, manifest: { ...manifest, steps } })).toMatchObject([
    { key: { user: 'ada' }, state: '#sessions', part: 'raw, not understood', isRaw: true },
  ]);
});

test('the overview describes steps and sources', () => {
  const { steps, sources } = overviewOf(manifest);
  expect(steps.find(({ id }) => id === 'sliding')).toMatchObject({
    description: 'sliding(10s, every 5s): total (sum)',
    key: ['user'],
  });
  expect(sources[0]).toEqual({
    id: 'events',
    splits: [{ name: 'only', position: '5', watermark: 8999, isDone: false }],
  });
});

test('a query that cannot be answered says why', async () => {
  const page = (query: Partial<StateQuery>): Promise<unknown> =>
    readStatePage(files, manifest, { step: 'process', key: [], limit: 1, ...query });
  await expect(page({ step: 'events' })).rejects.toThrow("The steps with state are 'aggregate',");
  await expect(page({ key: ['ada', '1'] })).rejects.toThrow('is keyed by user');
  await expect(page({ after: 'nonsense' })).rejects.toThrow('not the `next` of a page');
});

test.each(['version-2-savepoint', 'version-2-tables'])('the stored checkpoint %s is understood', async (name) => {
  const stored = new FolderStore(fileURLToPath(new URL(`stored/${name}`, import.meta.url)));
  const from = { files: stored, manifest: await latestIn(stored) };
  const rows = (await Promise.all(overviewOf(from.manifest).steps.map(({ id }) => read(id, {}, from)))).flat();
  expect(rows.length).toBeGreaterThan(0);
  expect(rows.filter(({ isRaw }) => isRaw)).toEqual([]);
});

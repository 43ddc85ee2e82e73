/** The sections on state that is larger than `memory`. */
import { BIG_STATE } from '../catalog.js';
import { liveStateMb } from '../engines/millrace.js';
import { withRedis } from '../engines/redis-server.js';
import type { Trial } from '../engines/trial.js';
import { PROFILES } from '../events.js';
import { figure } from '../figures.js';
import { keysOf } from '../shape.js';
import { changesOf, SMALL_BIG_STATE, SPILLED, type SpilledForm, scaled } from '../spilled.js';
import { code, each, geometricMean, millions, type Named, type Section, times } from './findings.js';
import type { Runner, Series } from './runner.js';

const KEYS_MEMORY_MB = 512;
const UPDATES_PER_KEY = 10;

function chosenForms(runner: Runner, forms: readonly SpilledForm[]): SpilledForm[] {
  return runner.chosen(forms).map((form) => scaled(form, runner.options.scale));
}

function trialOf(runner: Runner, engine: Trial['engine'], form: SpilledForm, changes: Partial<Trial> = {}): Trial {
  return runner.trial(engine, form, { ...changesOf(form, engine), ...changes });
}

const anonymousMb = (series: Series): number => Math.round(series.median((result) => result.peakAnonymousMb!));

function withinMemory(excessesMb: readonly Named[]) {
  const show = (sizeMb: number): string => `${sizeMb} MB`;
  return each('peak anonymous memory at most 150 MB above `memory`', excessesMb, (sizeMb) => sizeMb <= 150, show);
}

export const spilled: Section = async (runner) => {
  const races = [];
  for (const form of chosenForms(runner, SPILLED)) {
    const ours = trialOf(runner, 'millrace', form);
    const stateMb = await liveStateMb(ours);
    const [millrace, flink] = await runner.inTurn([ours, trialOf(runner, 'flink', form, { backend: 'rocksdb' })]);
    races.push({ ...form, stateMb, millrace, flink, ratio: millrace.rate / flink.rate });
  }
  const rows = races.map(({ name, events, memoryMb, stateMb, millrace, flink, ratio }) => [
    code(name),
    `${millions(events)}M`,
    millions(millrace.rate),
    millions(flink.rate),
    figure(ratio),
    `${anonymousMb(millrace)} / ${anonymousMb(flink)}`,
    `${figure(stateMb)} / ${memoryMb}`,
    times(stateMb / memoryMb),
  ]);
  const ratios = races.map(({ name, ratio }) => ({ name, value: ratio }));
  const multiples = races.map(({ name, stateMb, memoryMb }) => ({ name, value: stateMb / memoryMb }));
  const mean = figure(geometricMean(races.map(({ ratio }) => ratio)));
  if (races.length > 1) rows.push(['Geometric mean', '', '', '', mean, '', '', '']);
  return {
    title: 'Spilled state, against RocksDB with 2 GB, in millions of events a second',
    heads: [
      'Workload',
      'Events',
      'Millrace',
      'Flink',
      'Ratio',
      'Peak anonymous MB, Millrace / Flink',
      'MB of live state / `memory`',
      'Times `memory`',
    ],
    rows,
    verdicts: [
      each('none under 3x', ratios, (ratio) => ratio >= 3, times),
      each('live state at least four times `memory`', multiples, (multiple) => multiple >= 4, times),
      withinMemory(races.map(({ name, millrace, memoryMb }) => ({ name, value: anonymousMb(millrace) - memoryMb }))),
    ],
    pairs: races.map(({ name, millrace, flink }) => ({ name, millrace: millrace.rate, flink: flink.rate })),
  };
};

/** The scale changes the keys and the events, but not `memory`. */
export const keys: Section = async (runner) => {
  const trials = runner.chosen([BIG_STATE]).flatMap((workload) =>
    [1, 10].map((factor) => {
      const form = scaled({ ...workload, keyFactor: 1, memoryMb: KEYS_MEMORY_MB }, runner.options.scale * factor);
      return trialOf(runner, 'millrace', { ...form, memoryMb: KEYS_MEMORY_MB });
    }),
  );
  const runs = (await runner.inTurn(trials, 1)).map((series) => ({
    name: `${millions(keysOf(series.trial, PROFILES))}M`,
    value: anonymousMb(series) - KEYS_MEMORY_MB,
    series,
  }));
  return {
    title: `Big state in ${KEYS_MEMORY_MB}MB, also with ten times the keys`,
    heads: ['Keys', 'Million events a second', 'Peak anonymous MB', 'Above `memory`'],
    rows: runs.map(({ name, value, series }) => [name, millions(series.rate), `${anonymousMb(series)}`, `${value}`]),
    verdicts: [withinMemory(runs)],
  };
};

export const disk: Section = async (runner) => {
  const parts = [];
  for (const form of chosenForms(runner, [SMALL_BIG_STATE])) {
    const events = keysOf(form, PROFILES) * (1 + UPDATES_PER_KEY);
    const trial = trialOf(runner, 'millrace', form, { events, watchesDisk: true });
    // An update changes only two numbers, so the state has its size once every key is loaded.
    const stateMb = await liveStateMb({ ...trial, events: keysOf(form, PROFILES) });
    const [{ results }] = await runner.inTurn([trial], 1);
    const uses = { LMDB: results[0]!.storeDisk!, Checkpoints: results[0]!.checkpointsDisk! };
    parts.push(...Object.entries(uses).map(([name, use]) => ({ name, ...use, stateMb, value: use.peakMb / stateMb })));
  }
  return {
    title: `Disk use of big state, over ${UPDATES_PER_KEY} updates for each key`,
    heads: ['Part', 'MB of live state', 'Times that, in the last third of the run', 'Times that, at the peak'],
    rows: parts.map(({ name, lateMb, stateMb, value }) => [
      name,
      figure(stateMb),
      figure(lateMb / stateMb),
      figure(value),
    ]),
    verdicts: [each('at most 2.5 times the live state', parts, (ratio) => ratio <= 2.5, times)],
  };
};

export const stores: Section = async (runner) => {
  const rows = [];
  for (const form of chosenForms(runner, [SMALL_BIG_STATE])) {
    const trial = trialOf(runner, 'millrace', form);
    const [lmdb, redis] = await withRedis((backend) => runner.inTurn([trial, { ...trial, backend }]));
    rows.push([
      code(form.name),
      `${millions(form.events)}M`,
      `${form.memoryMb}MB`,
      figure(lmdb.rate),
      figure(redis.rate),
    ]);
  }
  return {
    title: 'State stores, in events a second',
    heads: ['Workload', 'Events', '`memory`', 'LMDB', 'Redis'],
    rows,
    verdicts: [],
  };
};

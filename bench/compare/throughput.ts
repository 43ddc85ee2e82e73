/** The sections that set Millrace's rate against Flink's. */
import { BIG_STATE, CHANGES, GUARDS, PATTERN, SEVEN, SQL_FORMS, WIDE, type Workload } from '../catalog.js';
import type { Trial } from '../engines/trial.js';
import { figure, percent } from '../figures.js';
import { code, each, type Findings, geometricMean, millions, type Section, times, type Verdict } from './findings.js';
import type { Runner, Series } from './runner.js';

interface Race {
  readonly name: string;
  readonly millrace: Series;
  readonly flink: Series;
  readonly uncombined: Series | undefined;
  readonly ratio: number;
}

interface Entrant extends Workload {
  /** It is then also run uncombined. */
  readonly isCombined?: boolean;
}

async function race(
  runner: Runner,
  workloads: readonly Entrant[],
  changes: Partial<Record<Trial['engine'], Partial<Trial>>> = {},
): Promise<Race[]> {
  const races: Race[] = [];
  for (const workload of runner.chosen(workloads)) {
    const ours = runner.trial('millrace', workload, changes.millrace);
    const theirs = runner.trial('flink', workload, changes.flink);
    const extra = workload.isCombined ? [{ ...ours, isUncombined: true }] : [];
    const [millrace, flink, uncombined] = await runner.inTurn([ours, theirs, ...extra]);
    races.push({ name: workload.name, millrace, flink, uncombined, ratio: millrace.rate / flink.rate });
  }
  return races;
}

function findingsOf(against: string, races: readonly Race[], verdicts: readonly Verdict[]): Findings {
  const hasUncombined = races.some(({ uncombined }) => uncombined !== undefined);
  const row = (name: string, both: readonly string[], uncombined: readonly string[], ...rest: string[]): string[] => [
    name,
    ...both,
    ...(hasUncombined ? uncombined : []),
    ...rest,
  ];
  const rows = races.map(({ name, millrace, flink, uncombined, ratio }) =>
    row(
      code(name),
      [`${millions(millrace.trial.events)}M`, millions(millrace.rate), millions(flink.rate), figure(ratio)],
      uncombined ? [millions(uncombined.rate), figure(uncombined.rate / flink.rate)] : ['', ''],
      `${Math.round(millrace.peakRssMb)} / ${Math.round(flink.peakRssMb)}`,
      [millrace, flink].map((series) => series.median((run) => run.checkpoints / run.seconds).toFixed(1)).join(' / '),
    ),
  );
  if (races.length > 1) {
    const uncombined = geometricMean(races.map((one) => (one.uncombined ?? one.millrace).rate / one.flink.rate));
    rows.push(row('Geometric mean', ['', '', '', figure(meanRatio(races))], ['', figure(uncombined)], '', ''));
  }
  return {
    title: `${against}, in millions of events a second`,
    heads: row(
      'Workload',
      ['Events', 'Millrace', 'Flink', 'Ratio'],
      ['Uncombined', 'Ratio'],
      'Peak resident MB, Millrace / Flink',
      'Checkpoints a second',
    ),
    rows,
    verdicts,
    pairs: races.map(({ name, millrace, flink }) => ({ name, millrace: millrace.rate, flink: flink.rate })),
  };
}

function meanRatio(races: readonly Race[]): number {
  return geometricMean(races.map(({ ratio }) => ratio));
}

function meanOf(races: readonly Race[], all: readonly Workload[], least: number): Verdict {
  const part = races.length < all.length ? `, over ${races.length} of the ${all.length}` : '';
  return {
    target: `a geometric mean of ${least}x`,
    found: times(meanRatio(races)) + part,
    isMet: meanRatio(races) >= least,
  };
}

function noneUnder(races: readonly Race[], least: number): Verdict {
  const ratios = races.map(({ name, ratio }) => ({ name, value: ratio }));
  return each(`none under ${least}x`, ratios, (ratio) => ratio >= least, times);
}

function halfTheMemory(races: readonly Race[]): Verdict {
  const shares = races.map(({ name, millrace, flink }) => ({ name, value: millrace.peakRssMb / flink.peakRssMb }));
  return each("peak memory at most half of Flink's", shares, (share) => share <= 0.5, percent);
}

export const heap: Section = async (runner) => {
  const races = await race(runner, SEVEN);
  return findingsOf("Against Flink's heap backend", races, [
    meanOf(races, SEVEN, 5),
    noneUnder(races, 3),
    halfTheMemory(races),
  ]);
};

export const guards: Section = async (runner) => {
  const races = await race(runner, GUARDS);
  return findingsOf("The guards, against Flink's heap backend", races, [noneUnder(races, 1.5), halfTheMemory(races)]);
};

export const wide: Section = async (runner) => {
  const races = await race(runner, WIDE);
  return findingsOf("Ordinary jobs, against Flink's heap backend", races, [
    meanOf(races, WIDE, 3),
    noneUnder(races, 1.5),
    halfTheMemory(races),
  ]);
};

export const wideSmall: Section = async (runner) => {
  const smaller = WIDE.map(({ name, events }) => ({ name, events: events / 10 }));
  const races = await race(runner, smaller);
  return findingsOf("Short runs of ordinary jobs, against Flink's heap backend", races, [noneUnder(races, 1.5)]);
};

export const pattern: Section = async (runner) => {
  const races = await race(runner, [PATTERN]);
  return findingsOf('A pattern, against FlinkCEP on the heap backend', races, [noneUnder(races, 3)]);
};

/** Flink runs every form of a workload's query, if it has one, and the fastest counts. */
async function raceForms(runner: Runner, workloads: readonly Workload[]): Promise<Race[]> {
  const races: Race[] = [];
  for (const workload of runner.chosen(workloads)) {
    const forms = (SQL_FORMS[workload.name] ?? [undefined]).map((sql) => runner.trial('flink', workload, { sql }));
    const [millrace, ...theirs] = await runner.inTurn([runner.trial('millrace', workload), ...forms]);
    const flink = theirs.reduce((best, series) => (series.rate > best.rate ? series : best));
    const name = flink.trial.sql === undefined ? workload.name : `${workload.name} (${flink.trial.sql})`;
    races.push({ name, millrace, flink, uncombined: undefined, ratio: millrace.rate / flink.rate });
  }
  return races;
}

export const changes: Section = async (runner) => {
  const races = await raceForms(runner, CHANGES);
  return findingsOf("Statistics and changing tables, against Flink's heap backend", races, [noneUnder(races, 2)]);
};

export const sql: Section = async (runner) => {
  const queries = SEVEN.filter(({ name }) => name in SQL_FORMS);
  const races = await raceForms(runner, queries);
  return findingsOf('Against the fastest form in Flink SQL', races, [noneUnder(races, 1.5)]);
};

export const rocksdb: Section = async (runner) => {
  const smaller = SEVEN.map(({ name, rocksdbEvents }) => ({ name, events: rocksdbEvents }));
  const races = await race(runner, smaller, { flink: { backend: 'rocksdb' } });
  return findingsOf("Against Flink's RocksDB backend", races, [meanOf(races, SEVEN, 10)]);
};

export const bigState: Section = async (runner) => {
  const races = await race(runner, [BIG_STATE], { millrace: { memory: '512MB' }, flink: { backend: 'rocksdb' } });
  return findingsOf('Big state in 512MB, against RocksDB', races, [noneUnder(races, 4)]);
};

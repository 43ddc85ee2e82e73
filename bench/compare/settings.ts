/** The sections that set Millrace against itself. */
import { SEVEN, type Workload } from '../catalog.js';
import type { Trial } from '../engines/trial.js';
import { figure, percent } from '../figures.js';
import { code, each, millions, type Named, type Section, times } from './findings.js';
import type { Runner, Series } from './runner.js';

/** How much a peak may grow with ten times the events and still count as flat. */
const FLAT = 1.25;
/** The default: a tenth of 1GB. */
const MAILBOX_BUDGET_MB = 102.4;

interface Contrast {
  readonly name: string;
  readonly usual: Series;
  readonly changed: Series;
}

const among = (...names: string[]): Workload[] => SEVEN.filter(({ name }) => names.includes(name));

async function contrast(runner: Runner, workloads: readonly Workload[], change: Partial<Trial>): Promise<Contrast[]> {
  const contrasts: Contrast[] = [];
  for (const workload of runner.chosen(workloads)) {
    const trial = runner.trial('millrace', workload);
    const [usual, changed] = await runner.inTurn([trial, { ...trial, ...change }]);
    contrasts.push({ name: workload.name, usual, changed });
  }
  return contrasts;
}

function valuesOf(contrasts: readonly Contrast[], of: (contrast: Contrast) => number): Named[] {
  return contrasts.map((one) => ({ name: one.name, value: of(one) }));
}

const ratesOf = ({ name, usual, changed }: Contrast): string[] => [
  code(name),
  millions(usual.rate),
  millions(changed.rate),
];

export const checkpoints: Section = async (runner) => {
  const contrasts = await contrast(runner, SEVEN, { checkpointMs: 0 });
  const costOf = ({ usual, changed }: Contrast): number => 1 - usual.rate / changed.rate;
  return {
    title: 'The cost of checkpoints, in millions of events a second',
    heads: ['Workload', 'Every second', 'Off', 'Cost'],
    rows: contrasts.map((one) => [...ratesOf(one), percent(costOf(one))]),
    verdicts: [each('a cost under 10%', valuesOf(contrasts, costOf), (cost) => cost < 0.1, percent)],
  };
};

export const scaling: Section = async (runner) => {
  const contrasts = await contrast(runner, among('keyed-count', 'jsonl'), { parallelism: 1 });
  const gainOf = ({ usual, changed }: Contrast): number => usual.rate / changed.rate;
  return {
    title: 'Two workers against one, in millions of events a second',
    heads: ['Workload', 'Two', 'One', 'Ratio'],
    rows: contrasts.map((one) => [...ratesOf(one), figure(gainOf(one))]),
    verdicts: [each('1.6x', valuesOf(contrasts, gainOf), (gain) => gain >= 1.6, times)],
  };
};

/** At ten times the size, `monthly-uv` has more months than it can count, and `jsonl` needs a file of 10 GB. */
export const length: Section = async (runner) => {
  const contrasts: Contrast[] = [];
  for (const workload of runner.chosen(among('keyed-count', 'tumbling', 'sliding', 'session', 'interval-join'))) {
    const trial = runner.trial('millrace', workload, { watchesDisk: true });
    const [usual] = await runner.inTurn([trial]);
    const [changed] = await runner.inTurn([{ ...trial, events: trial.events * 10 }], 1);
    contrasts.push({ name: workload.name, usual, changed });
  }
  const rate = (series: Series): number => series.rate / 1e6;
  const memory = (series: Series): number => series.peakRssMb;
  const disk = (series: Series): number => series.median((result) => result.peakDiskMb!);
  const growth = (of: (series: Series) => number): Named[] =>
    valuesOf(contrasts, ({ usual, changed }) => of(changed) / of(usual));
  return {
    title: 'The usual number of events / ten times as many',
    heads: ['Workload', 'Million events a second', 'Peak resident MB', 'Peak MB on disk'],
    rows: contrasts.map(({ name, usual, changed }) => [
      code(name),
      ...[rate, memory, disk].map((of) => `${figure(of(usual))} / ${figure(of(changed))}`),
    ]),
    verdicts: [
      each('the same rate within 15%', growth(rate), (ratio) => Math.abs(ratio - 1) <= 0.15, times),
      each(`flat memory, at most ${FLAT}x`, growth(memory), (ratio) => ratio <= FLAT, times),
      each(`flat disk, at most ${FLAT}x`, growth(disk), (ratio) => ratio <= FLAT, times),
    ],
  };
};

export const workers: Section = async (runner) => {
  const trials = runner.chosen(SEVEN).map((workload) => runner.trial('millrace', workload, { parallelism: 16 }));
  const results = (await runner.inTurn(trials, 1)).flatMap((series) => series.results);
  const buffers = results.map(({ workload, buffersMb }) => ({ name: workload, value: buffersMb! }));
  const target = `right results, and rings within the mailboxes' ${Math.floor(MAILBOX_BUDGET_MB)} MB`;
  return {
    title: 'Sixteen workers',
    heads: [
      'Workload',
      'Million events a second',
      'Peak resident MB',
      "MB of rings and the main thread's other buffers",
    ],
    rows: results.map((one) => [
      code(one.workload),
      millions(one.eventsPerSecond),
      `${one.peakRssMb}`,
      `${one.buffersMb}`,
    ]),
    verdicts: [
      each(
        target,
        buffers,
        (sizeMb) => sizeMb <= MAILBOX_BUDGET_MB,
        (sizeMb) => `${sizeMb} MB`,
      ),
    ],
  };
};

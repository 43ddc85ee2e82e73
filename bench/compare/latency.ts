import { KEYED_COUNT } from '../catalog.js';
import type { Trial } from '../engines/trial.js';
import { figure } from '../figures.js';
import type { Section, Verdict } from './findings.js';
import type { Series } from './runner.js';

const FIGURES = ['p50Ms', 'p99Ms', 'p999Ms', 'maxMs'] as const;

const msOf = (series: Series, name: (typeof FIGURES)[number]): number =>
  series.median((result) => result.latency![name]);

function labelOf({ engine, collector, bufferTimeoutMs }: Trial): string {
  return engine === 'millrace' ? 'Millrace' : `Flink, ${collector} collector, buffer timeout ${bufferTimeoutMs} ms`;
}

export const latency: Section = async (runner) => {
  const { warmUpSeconds, measuredSeconds, collectors, bufferTimeoutsMs } = runner.options;
  const rate = runner.options.rate ?? Math.ceil((await runner.known(runner.trial('flink', KEYED_COUNT))).rate / 2);
  const warmUpEvents = Math.ceil(rate * warmUpSeconds);
  const paced = { workload: 'latency', events: warmUpEvents + Math.ceil(rate * measuredSeconds), rate, warmUpEvents };
  const tunings = collectors.flatMap((collector) =>
    bufferTimeoutsMs.map((bufferTimeoutMs) => ({ collector, bufferTimeoutMs })),
  );
  const [millrace, ...flinks] = await runner.inTurn([
    runner.trial('millrace', KEYED_COUNT, paced),
    ...tunings.map((tuning) => runner.trial('flink', KEYED_COUNT, { ...paced, ...tuning })),
  ]);
  const verdict = (label: string, name: (typeof FIGURES)[number]): Verdict => {
    const ours = msOf(millrace, name);
    const best = Math.min(...flinks.map((flink) => msOf(flink, name)));
    return {
      target: `${label} at most half of Flink's best`,
      found: `${figure(ours)} against ${figure(best)} ms`,
      isMet: ours <= best / 2,
    };
  };
  return {
    title: `Latency in milliseconds, at ${rate.toLocaleString('en')} events a second`,
    heads: ['Engine', 'p50', 'p99', 'p99.9', 'Most'],
    rows: [millrace, ...flinks].map((series) => [
      labelOf(series.trial),
      ...FIGURES.map((name) => figure(msOf(series, name))),
    ]),
    verdicts: [verdict('p99', 'p99Ms'), verdict('p99.9', 'p999Ms')],
  };
};

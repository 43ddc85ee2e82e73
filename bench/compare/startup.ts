import { KEYED_COUNT } from '../catalog.js';
import { figure, percent } from '../figures.js';
import type { Section } from './findings.js';
import type { Series } from './runner.js';

const SIZE = { events: 1000 };

const secondsOf = (series: Series): number => series.median((result) => result.wallSeconds);

export const startup: Section = async (runner) => {
  const both = await runner.inTurn([
    runner.trial('millrace', KEYED_COUNT, SIZE),
    runner.trial('flink', KEYED_COUNT, SIZE),
  ]);
  const share = secondsOf(both[0]) / secondsOf(both[1]);
  return {
    title: 'A job of 1,000 events, from the start of its process to the exit',
    heads: ['Engine', 'Seconds', 'Peak resident MB'],
    rows: both.map((series, n) => [
      n === 0 ? 'Millrace' : 'Flink',
      figure(secondsOf(series)),
      figure(series.peakRssMb),
    ]),
    verdicts: [{ target: "at most a tenth of Flink's time", found: percent(share), isMet: share <= 1 / 10 }],
  };
};

/** Throughput and lag over the last ten minutes. */
import UPlot from 'uplot';
import type { HistoryPoint } from '../../../monitor/types.js';
import { byId } from '../dom.js';
import { clock, duration, rate, short } from '../format.js';
import { widestOf } from '../text-width.js';
import { type Field, seriesOf } from './chart-series.js';

interface Line {
  readonly label: string;
  readonly field: Field;
  /** One that can be seen on both themes. */
  readonly colour: string;
  readonly dash?: number[];
}

type Format = (value: number | null | undefined) => string;

const MOST_POINTS = 600;
const HEIGHT_PX = 170;
/** Between the labels of an axis and the chart, and before them. */
const LABEL_MARGIN_PX = 12;
const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const times = (unitMs: number, ...counts: number[]): number[] => counts.map((count) => count * unitMs);
/** The steps between the ticks of an axis of durations. */
const ROUND_DURATIONS = [
  ...times(1, 1, 2, 5, 10, 20, 50, 100, 200, 500),
  ...[SECOND, MINUTE].flatMap((unitMs) => times(unitMs, 1, 2, 5, 10, 15, 30)),
  ...times(HOUR, 1, 2, 3, 6, 12),
  ...[0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) => times(DAY * 10 ** power, 1, 2, 5)),
];
const GRID = { stroke: '#8892a026', width: 1 };

/** Leaves out a second unit that is 0, as in `2h 0m`. */
const roundDuration: Format = (ms) => duration(ms).replace(/ 0[hms]$/, '');

class Chart {
  private readonly plot: UPlot;

  constructor(
    private readonly element: HTMLElement,
    private readonly lines: readonly Line[],
    tick: Format,
    value: Format,
    tickSteps?: number[],
  ) {
    const axis = {
      stroke: () => getComputedStyle(element).color,
      font: `11px ${getComputedStyle(element).fontFamily}`,
      grid: GRID,
      ticks: { show: false },
    };
    // Away from the pointer, the legend shows the latest point.
    const legend = (format: Format) => (plot: UPlot, _: number, series: number, point: number | null) =>
      format(plot.data[series]?.at(point ?? -1));
    const series = lines.map(({ label, colour, dash }) => ({
      label,
      stroke: colour,
      fill: dash ? undefined : `${colour}1c`,
      dash,
      width: 2,
      // A value between two gaps has no line.
      points: {
        show: false,
        size: 5,
        fill: colour,
        filter: ({ data }: UPlot, series: number) =>
          [...data[0].keys()].filter((i) => (data[series]![i - 1] ?? data[series]![i + 1] ?? null) === null),
      },
      value: legend(value),
    }));
    this.plot = new UPlot(
      {
        width: element.clientWidth,
        height: HEIGHT_PX,
        ms: 1,
        legend: { markers: { width: 0, fill: (_, series) => lines[series - 1]?.colour ?? '' } },
        cursor: { y: false, drag: { x: false, y: false } },
        scales: {
          x: { range: (_, first, last) => [Math.min(first, last - 10 * SECOND), last] },
          y: { range: (_, low, high) => [Math.min(0, low * 1.1), Math.max(1, high * 1.1)] },
        },
        axes: [
          {
            ...axis,
            size: 28,
            space: 90,
            incrs: ROUND_DURATIONS.filter((stepMs) => stepMs >= SECOND),
            values: (_, ticks) => ticks.map(clock),
          },
          {
            ...axis,
            ...(tickSteps && { incrs: tickSteps }),
            size: (_, labels) => widestOf(labels ?? [], '11px') + LABEL_MARGIN_PX,
            values: (_, ticks) => ticks.map(tick),
          },
        ],
        series: [{ label: 'At', value: legend(clock) }, ...series],
      },
      [[], ...lines.map(() => [])],
      element,
    );
    new ResizeObserver(() => {
      if (element.clientWidth !== this.plot.width) this.plot.setSize({ width: element.clientWidth, height: HEIGHT_PX });
    }).observe(element);
  }

  show(points: readonly HistoryPoint[]): void {
    const [instants, ...values] = seriesOf(
      points,
      this.lines.map(({ field }) => field),
    );
    this.element.classList.toggle(
      'blank',
      values.flat().every((each) => each === null),
    );
    this.plot.setData([instants, ...values]);
  }
}

export class Charts {
  private points: readonly HistoryPoint[] = [];
  private readonly charts = [
    new Chart(
      byId('throughput'),
      [
        { label: 'In', field: 'recordsInPerSecond', colour: '#3585e4' },
        { label: 'Out', field: 'recordsOutPerSecond', colour: '#14a085', dash: [6, 4] },
      ],
      short,
      rate,
    ),
    new Chart(
      byId('lag'),
      [{ label: 'Lag', field: 'lagMs', colour: '#9370e8' }],
      roundDuration,
      duration,
      ROUND_DURATIONS,
    ),
  ];

  get latestAt(): number {
    return this.points.at(-1)?.at ?? 0;
  }

  clear(): void {
    this.points = [];
  }

  add(points: readonly HistoryPoint[]): void {
    if (points.length === 0 && this.points.length > 0) return;
    this.points = [...this.points, ...points].slice(-MOST_POINTS);
    this.draw();
  }

  draw(): void {
    for (const chart of this.charts) chart.show(this.points);
  }
}

/** Throughput and lag over the last ten minutes. */
import UPlot from 'uplot';
import type { HistoryPoint } from '../../../monitor/types.js';
import { byId } from '../dom.js';
import { clock, duration, rate, short } from '../format.js';

interface Line {
  readonly label: string;
  readonly field: Exclude<keyof HistoryPoint, 'at'>;
  /** One that can be seen on both themes. */
  readonly colour: string;
  readonly dash?: number[];
}

type Format = (value: number | null | undefined) => string;

const MOST_POINTS = 600;
const HEIGHT_PX = 170;
const GRID = { stroke: '#8892a026', width: 1 };

class Chart {
  private readonly plot: UPlot;

  constructor(
    private readonly element: HTMLElement,
    private readonly lines: readonly Line[],
    tick: Format,
    value: Format,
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
      points: { show: false },
      value: legend(value),
    }));
    this.plot = new UPlot(
      {
        width: element.clientWidth,
        height: HEIGHT_PX,
        ms: 1,
        legend: { markers: { width: 0, fill: (_, series) => lines[series - 1]?.colour ?? '' } },
        cursor: { y: false, drag: { x: false, y: false } },
        scales: { y: { range: (_, low, high) => [Math.min(0, low), Math.max(1, high * 1.1)] } },
        axes: [
          {
            ...axis,
            size: 28,
            space: 90,
            incrs: [1, 2, 5, 10, 15, 30, 60, 120, 300, 600].map((s) => s * 1000),
            values: (_, ticks) => ticks.map(clock),
          },
          { ...axis, size: 64, values: (_, ticks) => ticks.map(tick) },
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
    const values = this.lines.map(({ field }) =>
      points.map((each) => (Number.isFinite(each[field]) ? each[field]! : null)),
    );
    this.element.classList.toggle(
      'blank',
      values.flat().every((each) => each === null),
    );
    this.plot.setData([points.map(({ at }) => at), ...values]);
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
    new Chart(byId('lag'), [{ label: 'Lag', field: 'lagMs', colour: '#9370e8' }], duration, duration),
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

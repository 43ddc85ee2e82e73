/** The job graph. Each step is a button, and shows its load by colour, shape and word. */
import type { StepStatus } from '../../../monitor/types.js';
import { h, render, type View } from '../dom.js';
import { percent, rate } from '../format.js';
import { type GraphLayout, layOut, NODE } from './graph-layout.js';

const BACKPRESSURED_FROM = 0.1;
const BUSY_FROM = 0.5;
const DOWNWARD_BELOW_PX = 640;
/** A graph that would have to shrink further to fit scrolls instead. */
const LEAST_ZOOM = 0.8;

/** By its worst partition, since an average hides the one that has a hot key. */
function loadOf({ partitions }: StepStatus): { tone: string; label: string } {
  const busy = Math.max(0, ...partitions.map((each) => each.busy));
  const backpressured = Math.max(0, ...partitions.map((each) => each.backpressured));
  if (busy >= BUSY_FROM && busy >= backpressured) return { tone: 'busy', label: `Busy ${percent(busy)}` };
  if (backpressured < BACKPRESSURED_FROM) return { tone: 'calm', label: `Keeping up, ${percent(busy)} busy` };
  return { tone: 'backpressured', label: `Backpressured ${percent(backpressured)}` };
}

export class JobGraph {
  private laidOut: { shape: string; layout: GraphLayout } | undefined;

  constructor(
    private readonly element: HTMLElement,
    private readonly choose: (id: string) => void,
  ) {}

  show(steps: readonly StepStatus[], chosen: string | undefined): void {
    const isDownward = window.innerWidth < DOWNWARD_BELOW_PX;
    const shape = JSON.stringify([isDownward, steps.map(({ id, inputs }) => [id, inputs])]);
    if (this.laidOut?.shape !== shape) this.laidOut = { shape, layout: layOut(steps, isDownward) };
    const { width, height, corners, edges } = this.laidOut.layout;
    const zoom = Math.min(1, Math.max(LEAST_ZOOM, this.element.clientWidth / (width + 1)));
    const arrow = h(
      'marker',
      { id: 'arrow', markerWidth: 8, markerHeight: 8, refX: 8, refY: 4, orient: 'auto', markerUnits: 'userSpaceOnUse' },
      h('path', { d: 'M0 0L8 4L0 8z' }),
    );
    const lines = edges.map(({ from, path }) => h('path', { d: path, class: `edge ${loadOf(steps[from]!).tone}` }));
    render(this.element, [
      h(
        'div',
        { class: 'canvas', style: `width:${width}px;height:${height}px;zoom:${zoom}` },
        h('svg', { width, height, 'aria-hidden': 'true' }, h('defs', {}, arrow), ...lines),
        ...steps.map((step, place) => this.node(step, corners[place]!, step.id === chosen)),
      ),
    ]);
  }

  private node(step: StepStatus, { x, y }: GraphLayout['corners'][number], isChosen: boolean): View {
    const { tone, label } = loadOf(step);
    const [taken, given] = [`in ${rate(step.recordsInPerSecond)}`, `out ${rate(step.recordsOutPerSecond)}`];
    return h(
      'button',
      {
        key: step.id,
        type: 'button',
        class: `node ${tone}`,
        title: step.id,
        style: `left:${x}px;top:${y}px;width:${NODE.width}px;height:${NODE.height}px`,
        'aria-pressed': String(isChosen),
        onclick: () => this.choose(step.id),
      },
      h('span', { class: 'row' }, h('strong', {}, step.id), h('span', { class: 'kind' }, step.kind)),
      h('span', { class: 'row rates' }, h('span', {}, taken), h('span', {}, given)),
      h('span', { class: `load ${tone}` }, label),
    );
  }
}

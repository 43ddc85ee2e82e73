/** The job graph, and the details of the chosen step. Each step is a button, and shows its load by colour, shape and word. */
import type { Status, StepStatus } from '../../../monitor/types.js';
import { byId, h, render, type View } from '../dom.js';
import { percent, rate } from '../format.js';
import { widestOf } from '../text-width.js';
import { type GraphLayout, layOut, NODE_HEIGHT_PX } from './graph-layout.js';
import { listOf } from './graph-list.js';
import { stepDetails } from './step.js';

const BACKPRESSURED_FROM = 0.1;
const BUSY_FROM = 0.5;
/** A graph that would have to shrink further to fit scrolls instead. */
const LEAST_ZOOM = 0.8;
/** Steps are as wide as the longest name needs, within these bounds. */
const NODE_WIDTH_PX = { least: 192, most: 400 };
/** The padding and borders of a step, and the gap between its name and its kind. */
const NODE_FRAME_PX = 34;
const LANE_PX = 8;
const ALL_LANES_PX = 48;
const ARROW_PX = 6;

/** By its worst partition, since an average hides the one that has a hot key. */
function loadOf({ partitions }: StepStatus, state: Status['state']): { tone: string; label: string } {
  if (state !== 'running') return { tone: 'ended', label: 'Not running' };
  const busy = Math.max(0, ...partitions.map((each) => each.busy));
  const backpressured = Math.max(0, ...partitions.map((each) => each.backpressured));
  if (busy >= BUSY_FROM && busy >= backpressured) return { tone: 'busy', label: `Busy ${percent(busy)}` };
  if (backpressured < BACKPRESSURED_FROM) return { tone: 'calm', label: `Keeping up, ${percent(busy)} busy` };
  return { tone: 'backpressured', label: `Backpressured ${percent(backpressured)}` };
}

export class JobGraph {
  private readonly narrow = matchMedia('(width < 640px)');
  private status: Status | undefined;
  private chosen: string | undefined;
  private laidOut: { shape: string; layout: GraphLayout } | undefined;

  constructor(private readonly element: HTMLElement) {
    this.narrow.addEventListener('change', () => this.draw());
  }

  show(status: Status): void {
    this.status = status;
    this.draw();
  }

  /** Shows a step's details, and brings them into view. */
  choose(id: string | undefined): void {
    this.chosen = id;
    this.draw();
    const node = this.element.querySelector<HTMLElement>('[aria-pressed="true"]');
    if (node === null) return;
    node.focus();
    (node.closest('.listed') ?? byId('step')).scrollIntoView({ block: 'nearest' });
  }

  private draw(): void {
    const { status } = this;
    if (status === undefined) return;
    const chosen = status.steps.find(({ id }) => id === this.chosen);
    const details = h('div', { key: 'step', id: 'step' }, ...stepDetails(chosen));
    if (this.narrow.matches) {
      render(this.element, [chosen === undefined && details, this.list(status, details)]);
      return;
    }
    const isNew = this.element.querySelector('.viewport') === null;
    render(this.element, [this.diagram(status), details]);
    if (isNew) this.scrollToFirstStep();
  }

  /** The top left corner of a large graph is often empty. */
  private scrollToFirstStep(): void {
    const viewport = this.element.querySelector('.viewport')!;
    const [frame, first] = [viewport, viewport.querySelector('.node')].map((each) => each?.getBoundingClientRect());
    if (first === undefined) return;
    viewport.scrollBy(
      first.left - frame!.left - first.width / 2,
      first.top - frame!.top - (frame!.height - first.height) / 2,
    );
  }

  private diagram({ steps, state }: Status): View {
    const shape = JSON.stringify(steps.map(({ id, inputs }) => [id, inputs]));
    if (this.laidOut?.shape !== shape) this.laidOut = { shape, layout: layOut(steps, nodeWidthOf(steps)) };
    const { width, height, nodeWidth, corners, edges } = this.laidOut.layout;
    const zoom = Math.min(1, Math.max(LEAST_ZOOM, this.element.clientWidth / (width + 1)));
    const arrow = h(
      'marker',
      { id: 'arrow', markerWidth: 8, markerHeight: 8, refX: 8, refY: 4, orient: 'auto', markerUnits: 'userSpaceOnUse' },
      h('path', { d: 'M0 0L8 4L0 8z' }),
    );
    const lines = edges.map(({ from, path }) =>
      h('path', { d: path, class: `edge ${loadOf(steps[from]!, state).tone}` }),
    );
    const nodes = corners.map(({ x, y }, place) =>
      this.node(steps[place]!, state, `left:${x}px;top:${y}px;width:${nodeWidth}px;height:${NODE_HEIGHT_PX}px`),
    );
    const canvas = h(
      'div',
      { class: 'canvas', style: `width:${width}px;height:${height}px;zoom:${zoom}` },
      h('svg', { width, height, 'aria-hidden': 'true' }, h('defs', {}, arrow), ...lines),
      ...nodes,
    );
    return h('div', { key: 'diagram', class: 'viewport' }, canvas);
  }

  /** The chosen step's details are in its own row. */
  private list({ steps, state }: Status, details: View): View {
    const { rows, edges } = listOf(steps);
    const lanePx = Math.min(LANE_PX, ALL_LANES_PX / Math.max(...edges.map(({ lane }) => lane + 1), 1));
    const lines = edges.map(({ from, to, lane }) =>
      h('span', {
        class: `lane ${loadOf(steps[rows[from]!]!, state).tone}`,
        style: `grid-row:${from + 1}/${to + 1};width:${ARROW_PX + (lane + 1) * lanePx}px`,
      }),
    );
    const listed = rows.map((place, row) => {
      const step = steps[place]!;
      const attributes = { key: step.id, class: 'listed', style: `grid-row:${row + 1}` };
      return h('div', attributes, this.node(step, state), step.id === this.chosen && details);
    });
    return h('div', { key: 'list', class: 'list' }, ...lines, ...listed);
  }

  private node(step: StepStatus, state: Status['state'], style?: string): View {
    const { tone, label } = loadOf(step, state);
    const isChosen = step.id === this.chosen;
    const [taken, given] = [`in ${rate(step.recordsInPerSecond)}`, `out ${rate(step.recordsOutPerSecond)}`];
    return h(
      'button',
      {
        key: step.id,
        type: 'button',
        class: `node ${tone}`,
        title: step.id,
        style,
        'aria-pressed': String(isChosen),
        onclick: () => this.choose(isChosen ? undefined : step.id),
      },
      h('span', { class: 'row' }, h('strong', {}, step.id), h('span', { class: 'kind' }, step.kind)),
      h('span', { class: 'row rates' }, h('span', {}, taken), h('span', {}, given)),
      h('span', { class: `load ${tone}` }, label),
    );
  }
}

function nodeWidthOf(steps: readonly StepStatus[]): number {
  const widths = steps.map(({ id, kind }) => widestOf([id], '600 14px') + widestOf([kind], '11px') + NODE_FRAME_PX);
  return Math.min(Math.max(NODE_WIDTH_PX.least, ...widths), NODE_WIDTH_PX.most);
}

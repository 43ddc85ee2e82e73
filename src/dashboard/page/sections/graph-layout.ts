/** Where the steps and edges of the job graph go. */
import { graphlib, layout } from '@dagrejs/dagre';
import type { StepStatus } from '../../../monitor/types.js';

interface Point {
  readonly x: number;
  readonly y: number;
}

export interface GraphLayout {
  readonly width: number;
  readonly height: number;
  /** The top left corner of each step, in the order given. */
  readonly corners: readonly Point[];
  /** SVG paths, each with the place of the step that it leaves. */
  readonly edges: readonly { from: number; path: string }[];
}

export const NODE = { width: 184, height: 88 };
/** An edge ends straight for this long, under its arrowhead. */
const ARROW_PX = 10;

export function layOut(steps: readonly StepStatus[], isDownward: boolean): GraphLayout {
  const graph = new graphlib.Graph();
  graph.setGraph({ rankdir: isDownward ? 'TB' : 'LR', nodesep: 16, ranksep: 48, marginx: 6, marginy: 6 });
  // Nodes are named by place, because an id such as `__proto__` is no safe name for the library's objects.
  const places = new Map(steps.map(({ id }, place) => [id, String(place)]));
  for (const place of places.values()) graph.setNode(place, { ...NODE });
  for (const { id, inputs } of steps) {
    for (const input of inputs) if (places.has(input)) graph.setEdge(places.get(input)!, places.get(id)!, {});
  }
  layout(graph);

  const side = (name: string, sign: number, gap: number = 0): Point => {
    const { x, y } = graph.node(name) as Point;
    return isDownward ? { x, y: y + sign * (NODE.height / 2 + gap) } : { x: x + sign * (NODE.width / 2 + gap), y };
  };
  const { width, height } = graph.graph() as { width: number; height: number };
  return {
    width,
    height,
    corners: steps.map((_, place) => {
      const { x, y } = graph.node(String(place)) as Point;
      return { x: x - NODE.width / 2, y: y - NODE.height / 2 };
    }),
    edges: graph.edges().map((edge) => {
      const bends = (graph.edge(edge).points as Point[]).slice(2, -2).flatMap((bend, i) => {
        // Every other bend is level with a rank of steps, which the edge must pass in a straight line.
        if (i % 2 === 1) return [];
        const [dx, dy] = isDownward ? [0, NODE.height / 2] : [NODE.width / 2, 0];
        return [-1, 1].map((sign) => ({ x: bend.x + sign * dx, y: bend.y + sign * dy }));
      });
      return {
        from: Number(edge.v),
        path: curve([side(edge.v, 1), ...bends, side(edge.w, -1, ARROW_PX), side(edge.w, -1)], isDownward),
      };
    }),
  };
}

function curve(points: readonly Point[], isDownward: boolean): string {
  const pieces = points.map(({ x, y }, i) => {
    const from = points[i - 1];
    if (from === undefined) return `M${x} ${y}`;
    const [midX, midY] = [(from.x + x) / 2, (from.y + y) / 2];
    return isDownward ? `C${from.x} ${midY} ${x} ${midY} ${x} ${y}` : `C${midX} ${from.y} ${midX} ${y} ${x} ${y}`;
  });
  return pieces.join('');
}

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
  readonly nodeWidth: number;
  /** The top left corner of each step, in the order given. */
  readonly corners: readonly Point[];
  /** SVG paths, each with the place of the step that it leaves. */
  readonly edges: readonly { from: number; path: string }[];
}

export const NODE_HEIGHT_PX = 88;
/** An edge ends straight for this long, under its arrowhead. */
const ARROW_PX = 10;

export function layOut(steps: readonly StepStatus[], nodeWidth: number): GraphLayout {
  const graph = new graphlib.Graph();
  graph.setGraph({ rankdir: 'LR', nodesep: 16, ranksep: 48, marginx: 6, marginy: 6 });
  // Nodes are named by place, because an id such as `__proto__` is no safe name for the library's objects.
  const places = new Map(steps.map(({ id }, place) => [id, String(place)]));
  for (const place of places.values()) graph.setNode(place, { width: nodeWidth, height: NODE_HEIGHT_PX });
  for (const { id, inputs } of steps) {
    for (const input of inputs) if (places.has(input)) graph.setEdge(places.get(input)!, places.get(id)!, {});
  }
  layout(graph);

  const side = (name: string, sign: number, gap: number = 0): Point => {
    const { x, y } = graph.node(name) as Point;
    return { x: x + sign * (nodeWidth / 2 + gap), y };
  };
  const { width, height } = graph.graph() as { width: number; height: number };
  return {
    width,
    height,
    nodeWidth,
    corners: steps.map((_, place) => {
      const { x, y } = graph.node(String(place)) as Point;
      return { x: x - nodeWidth / 2, y: y - NODE_HEIGHT_PX / 2 };
    }),
    edges: graph.edges().map((edge) => {
      const bends = (graph.edge(edge).points as Point[]).slice(2, -2).flatMap((bend, i) => {
        // Every other bend is level with a rank of steps, which the edge must pass in a straight line.
        if (i % 2 === 1) return [];
        return [-1, 1].map((sign) => ({ x: bend.x + (sign * nodeWidth) / 2, y: bend.y }));
      });
      return {
        from: Number(edge.v),
        path: curve([side(edge.v, 1), ...bends, side(edge.w, -1, ARROW_PX), side(edge.w, -1)]),
      };
    }),
  };
}

function curve(points: readonly Point[]): string {
  const pieces = points.map(({ x, y }, i) => {
    const from = points[i - 1];
    if (from === undefined) return `M${x} ${y}`;
    const midX = (from.x + x) / 2;
    return `C${midX} ${from.y} ${midX} ${y} ${x} ${y}`;
  });
  return pieces.join('');
}

/** The job graph as one column, for a narrow screen. Its edges run in lanes beside the steps. */

interface Step {
  readonly id: string;
  readonly inputs: readonly string[];
}

export interface GraphList {
  /** The place of each row's step among the steps given. */
  readonly rows: readonly number[];
  /** By row. Lane 0 is next to the steps, and the edges that leave one step share a lane. */
  readonly edges: readonly { from: number; to: number; lane: number }[];
}

/** Each step comes as soon after its inputs as it can, so that a branch stays together. */
export function listOf(steps: readonly Step[]): GraphList {
  const readers = steps.map(({ id }) => [...steps.keys()].filter((place) => steps[place]!.inputs.includes(id)));
  const missing = steps.map((_, place) => readers.filter((each) => each.includes(place)).length);
  const rows: number[] = [];
  const add = (place: number): void => {
    rows.push(place);
    for (const reader of readers[place]!) if (--missing[reader]! === 0) add(reader);
  };
  for (const place of [...steps.keys()].filter((each) => missing[each] === 0)) add(place);

  const bundles = rows
    .map((place, from) => ({ from, targets: readers[place]!.map((reader) => rows.indexOf(reader)) }))
    .filter(({ targets }) => targets.length > 0)
    .map((bundle) => ({ ...bundle, last: Math.max(...bundle.targets) }));
  const lanes: (typeof bundles)[] = [];
  // The shortest get the inner lanes, so that few edges cross.
  const edges = bundles
    .sort((a, b) => a.last - a.from - (b.last - b.from))
    .flatMap((bundle) => {
      const { from, last, targets } = bundle;
      let lane = 0;
      while (lanes[lane]?.some((other) => other.from < last && from < other.last)) lane++;
      lanes[lane] = [...(lanes[lane] ?? []), bundle];
      return targets.map((to) => ({ from, to, lane }));
    });
  return { rows, edges };
}

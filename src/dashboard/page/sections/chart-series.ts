/** Turns the job's history into what a chart draws. */
import type { HistoryPoint } from '../../../monitor/types.js';

export type Field = Exclude<keyof HistoryPoint, 'at'>;

/** Points come every second. Nothing is known of the time between two that are further apart than this. */
const GAP_MS = 5000;

/** The times, and then the values of each field. A line is broken wherever its value is null. */
export function seriesOf(
  points: readonly HistoryPoint[],
  fields: readonly Field[],
): [number[], ...(number | null)[][]] {
  const all = points.flatMap((point, i): (Pick<HistoryPoint, 'at'> & Partial<HistoryPoint>)[] =>
    point.at - (points[i - 1] ?? point).at > GAP_MS ? [{ at: point.at - 1 }, point] : [point],
  );
  const valuesOf = (field: Field): (number | null)[] =>
    all.map((point) => (Number.isFinite(point[field]) ? point[field]! : null));
  return [all.map(({ at }) => at), ...fields.map(valuesOf)];
}

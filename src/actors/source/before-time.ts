import { placed } from '../../base/errors.js';
import type { Decoded } from '../../contracts/connector.js';
import type { StatelessStep } from '../../plan/logical.js';
import { fuse } from '../output/fuse.js';
import { Throws } from '../throws.js';

/** Returns the function that takes a read through stateless steps. A record for which one throws becomes a reject. */
export function readThrough(
  through: readonly StatelessStep[],
): (split: string, decoded: Decoded<unknown>) => Decoded<unknown> {
  let records: unknown[] = [];
  const push = fuse([{ through, end: (record) => void records.push(record) }], new Throws(undefined), false);
  return (split, decoded) => {
    const origins: number[] = [];
    const rejects = [...(decoded.rejects ?? [])];
    const locate = (index: number): string => decoded.locate?.(index) ?? split;
    records = [];
    for (const [index, record] of decoded.records.entries()) {
      try {
        push(record);
      } catch (error) {
        records.length = origins.length;
        rejects.push({ message: placed(error, {}).problem, record, position: locate(index) });
      }
      while (origins.length < records.length) origins.push(index);
    }
    return { records, rejects, locate: (index) => locate(origins[index]!) };
  };
}

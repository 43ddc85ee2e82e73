/** Reads each file that it is given, and prints what came of it. Its test caps its heap. */
import { csv, jsonl } from '../../../src/connectors/files/index.js';
import type { BlockRead, BlockSource } from '../../../src/contracts/connector.js';

for (const path of process.argv.slice(2)) {
  const source: BlockSource<unknown> = path.endsWith('.csv') ? csv(path, { a: 'bigint' }) : jsonl(path);
  const outcome = { count: 0, problems: [] as string[] };
  try {
    for (const { block } of source.read(path, undefined, {} as never) as Iterable<BlockRead<unknown, unknown>>) {
      const { records, rejects = [] } = source.parse(block);
      outcome.count += records.length;
      outcome.problems.push(...rejects.map(({ message, position }) => `${message} ${position}`));
    }
  } catch (error) {
    outcome.problems.push((error as Error).message);
  }
  console.log(JSON.stringify(outcome));
}

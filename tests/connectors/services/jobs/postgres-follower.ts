/** Follows two tables. It writes a copy of each, and each key's changes with their numbers in its order. */
import { setTimeout } from 'node:timers/promises';
import { job, type Source, valueState } from 'millrace';
import { postgres, postgresSource } from 'millrace/postgres';
import type { Position } from '../../../../src/connectors/postgres/stored/position.js';

const columns = { id: 'string', version: 'int', previous: 'int?', doc: 'string?' } as const;

/** It pauses among the table's rows, so that kills fall there, and prints where it resumes and when it has got on. */
function watched<T>(table: string, source: Source<T>): Source<T, Position> {
  return {
    splits: source.splits.bind(source),
    retainedBytes: source.retainedBytes!.bind(source),
    committed(split, position) {
      source.committed!(split, position);
      console.log(`${table} committed`);
    },
    async *read(split, from, context) {
      if (from?.lastKey) console.log('resumed among the rows');
      let lastKey = String(from?.lastKey);
      for await (const read of source.read(split, from, context)) {
        const position = read.position as Position;
        yield { ...read, position };
        if (String(position.lastKey) !== lastKey) await setTimeout(Number(process.env.PAUSE_MS));
        lastKey = String(position.lastKey);
      }
    },
  };
}

export default job(import.meta.url, (flow) => {
  const url = process.env.DATABASE_URL!;
  for (const table of ['keyed', 'whole']) {
    const source = postgresSource({ url, table, columns, follow: true, slot: table });
    const changes = flow.from(table, watched(table, source)).keyBy('id');
    changes.latest(`${table} rows`).to(`${table} copy`, postgres({ url, table: `${table}_copy` }));
    changes
      .process(`${table} turns`, {
        state: { turns: valueState<number>() },
        *onRecord({ _kind, id, version, previous }, { state }) {
          const turn = (state.turns.get() ?? 0) + 1;
          state.turns.set(turn);
          yield { id, turn, kind: _kind, version, previous };
        },
      })
      .to(`${table} log`, postgres({ url, table: `${table}_log` }));
  }
});

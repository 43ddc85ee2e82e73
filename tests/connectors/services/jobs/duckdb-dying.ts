/** The first worker dies while DuckDB is busy with its first commit. */
import { existsSync, writeFileSync } from 'node:fs';
import { job, type Sink, type Source } from 'millrace';
import { duckdb } from 'millrace/duckdb';

const numbers: Source<{ id: number }, number> = {
  splits: () => ['all'],
  *read(_split, from = 0) {
    if (from === 0) yield { records: Array.from({ length: 10 }, (_, id) => ({ id })), position: 1 };
  },
};

export default job(import.meta.url, (flow) => {
  const slow = "CHECK (length(sha256(repeat('x', 3000000 + id))) > 0)";
  const sink = duckdb({ path: 'slow.duckdb', table: 'slow', create: `CREATE TABLE slow (id INTEGER ${slow})` });
  const dying: Sink<{ id: number }> = {
    guarantee: sink.guarantee,
    route: sink.route!,
    abandon: (context) => sink.abandon!(context),
    open: (context) => sink.open(context),
    async commitAll(prepared, context) {
      const committing = sink.commitAll!(prepared, context);
      if (existsSync('died')) return committing;
      writeFileSync('died', '');
      await Promise.race([committing, new Promise((resolve) => setTimeout(resolve, 120))]);
      process.exit(1);
    },
  };
  flow.from('numbers', numbers).to('slow', dying);
});

/** Writes the rows of a Parquet file, and those that the host pushes, to files that roll soon and late. */
import { files, job } from 'millrace';
import { parquet } from 'millrace/parquet';

const columns = { n: 'int' } as const;

export default job(import.meta.url, (flow, { dir }: { dir: string }) => {
  const pushed = flow.input<{ n: number }>('pushed');
  const rows = flow.from('stored', parquet(`${dir}/in.parquet`, columns)).union(pushed);
  rows.to('soon', files(`${dir}/soon`, { format: 'csv', columns, rollEvery: '400ms' }));
  rows.to('late', files(`${dir}/late`, { format: 'parquet', columns, rollEvery: '1h' }));
  flow.rejects.to('rejects', files(`${dir}/rejects`));
  return { pushed };
});

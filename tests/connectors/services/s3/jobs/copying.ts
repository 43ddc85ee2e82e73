import { csv, files, job } from 'millrace';

const { FROM, TO } = process.env;
const columns = { id: 'int', part: 'string' } as const;

export default job(import.meta.url, (flow) => {
  const rows = flow.from('in', csv(`${FROM}/in/*.csv*`, columns));
  rows.to('plain', files(`${TO}/plain`));
  rows.to('parts', files(`${TO}/parts`, { format: 'csv', columns, partitionBy: ['part'] }));
});

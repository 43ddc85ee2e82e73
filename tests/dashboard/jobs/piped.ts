import { job, lines } from 'millrace';
import { nowhere } from './sales-log.js';

export default job(import.meta.url, (flow, _: { root: string }) => {
  flow.from('lines', lines('-')).to('out', nowhere);
});

import { job } from 'millrace';
import { parquet } from 'millrace/parquet';
import { addSteps, columnsOf, type Params } from './steps.js';

export default job(import.meta.url, (flow, params: Params) => {
  addSteps(flow, parquet(params.input, columnsOf(params)), params);
});

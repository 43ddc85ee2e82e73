import { csv, job, jsonl } from 'millrace';
import { addSteps, columnsOf, type Params, type Sale } from './steps.js';

export default job(import.meta.url, (flow, params: Params) => {
  addSteps(flow, params.from === 'csv' ? csv(params.input, columnsOf(params)) : jsonl<Sale>(params.input), params);
});

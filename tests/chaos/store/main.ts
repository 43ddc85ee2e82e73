/** Runs the trial of the store of spilled state for each seed. */
import { parseArgs } from 'node:util';
import { storeTrial } from './trial.js';

const { values } = parseArgs({
  options: { seeds: { type: 'string', default: '100000' }, first: { type: 'string', default: '1' } },
});
const [seeds, first] = [Number(values.seeds), Number(values.first)];
if (!Number.isSafeInteger(seeds) || seeds < 1 || !Number.isSafeInteger(first)) {
  console.error('Usage: npm run chaos:store -- [--seeds N] [--first SEED]');
  process.exit(2);
}

let reuses = 0;
for (let seed = first; seed < first + seeds; seed++) {
  const outcome = await storeTrial(seed).catch((cause) => Promise.reject(new Error(`Seed ${seed} failed.`, { cause })));
  reuses += outcome.reuses;
}
console.log(`${seeds} seeds equalled a Map, with ${reuses} crashes that went back to a root.`);

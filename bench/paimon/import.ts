/** One import, in a process of its own so that its memory is its own. Prints its figures as JSON. */
import { availableParallelism } from 'node:os';
import { type RunOptions, start } from 'millrace';
import { watchAnonymousMemory } from '../memory/anonymous.js';
import importJob, { digestOf, order, ordersAt } from './orders.js';

const [input, rows, memory] = process.argv.slice(2) as [string, string, RunOptions['memory']];
const params = { events: Number(rows), parallelism: availableParallelism(), input, out: '', isUncombined: false };
const table = ordersAt(input);
const peakAnonymousMb = watchAnonymousMemory();
const startedAt = performance.now();
// As `millrace table import` does, it commits once.
await (await start(importJob, { memory, params, checkpoint: false })).done;
const writeSeconds = (performance.now() - startedAt) / 1000;
await table.compact({ full: true });
const importedAt = performance.now();
const peakMb = peakAnonymousMb();

let surplus = 0;
for await (const row of table.read()) surplus = (surplus + digestOf(row)) | 0;
const readSeconds = (performance.now() - importedAt) / 1000;
for (let i = 0; i < params.events; i++) surplus = (surplus - digestOf(order(i))) | 0;
if (surplus !== 0) throw new Error("The table's rows differ from a plain loop's.");
console.log(JSON.stringify({ seconds: (importedAt - startedAt) / 1000, writeSeconds, readSeconds, peakMb }));

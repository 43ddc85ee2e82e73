/** One import, in a process of its own so that its memory is its own. Prints its figures as JSON. */
import { availableParallelism } from 'node:os';
import { type RunOptions, start } from 'millrace';
import { watchAnonymousMemory } from '../memory/anonymous.js';
import { stopwatch } from '../stopwatch.js';
import importJob, { digestOf, order, ordersAt } from './orders.js';
import type { Imported } from './trial.js';

const [input, rows, memory] = process.argv.slice(2) as [string, string, RunOptions['memory']];
const params = { events: Number(rows), parallelism: availableParallelism(), input, out: '', isUncombined: false };
const table = ordersAt(input);
const peakAnonymousMb = watchAnonymousMemory();
const importing = stopwatch();
// As `millrace table import` does, it commits once.
await (await start(importJob, { memory, params, checkpoint: false })).done;
const write = importing();
await table.compact({ full: true });
const compacted = importing();
const peakMb = peakAnonymousMb();

const reading = stopwatch();
let surplus = 0;
for await (const row of table.read()) surplus = (surplus + digestOf(row)) | 0;
const read = reading();
for (let i = 0; i < params.events; i++) surplus = (surplus - digestOf(order(i))) | 0;
if (surplus !== 0) throw new Error("The table's rows differ from a plain loop's.");
console.log(JSON.stringify({ write, compacted, read, peakMb } satisfies Imported));

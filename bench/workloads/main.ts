/** Runs one workload, and prints its result as one line of JSON. */

import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { SQL_FORMS, SQL_TWINS, WORKLOADS } from '../catalog.js';
import { runChecked } from '../engines/checked.js';
import type { Trial } from '../engines/trial.js';
import { callersPath, oneOf, parsedOrExit, positiveNumber, SWITCH, TEXT, wholeNumber } from '../flags.js';
import { changesOf, SMALL_BIG_STATE, SPILLED, type SpilledForm, scaled } from '../spilled.js';

const NAMES = WORKLOADS.map(({ name }) => name);

const USAGE = `usage: npm run -s bench -- WORKLOAD [--events N] [--parallelism P] [--checkpoint-ms MS] [--unaligned] [--input FILE] [--spilled [--scale X]]
  on Millrace: [--memory SIZE] [--state-store lmdb|memory|REDIS_URL] [--uncombined]
  on Flink:    --flink hashmap|rocksdb [--sql FORM]
The workloads are ${NAMES.join(', ')}.
--input is for jsonl, in place of --events.
--spilled runs the form whose state outgrows its memory. --scale multiplies its events, keys and memory.
--sql is for ${Object.entries(SQL_FORMS)
  .map(([name, forms]) => `${name} (${forms.join(', ')})`)
  .join(', ')}.`;

function spilledForm(workload: string, scale: string = '1'): SpilledForm {
  const form = [...SPILLED, SMALL_BIG_STATE].find(({ name }) => name === workload);
  if (form === undefined) throw new Error(`${workload} has no spilled form.`);
  return scaled(form, positiveNumber('scale', scale));
}

function parseTrial(): Trial {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      events: TEXT,
      parallelism: TEXT,
      'checkpoint-ms': TEXT,
      memory: TEXT,
      'state-store': TEXT,
      flink: TEXT,
      sql: TEXT,
      input: TEXT,
      uncombined: SWITCH,
      unaligned: SWITCH,
      spilled: SWITCH,
      scale: TEXT,
    },
  });
  const { flink, sql, input, memory, uncombined, 'state-store': store } = values;
  const workload = oneOf(NAMES, positionals.join(' '));
  if (input !== undefined && (workload !== 'jsonl' || values.events !== undefined))
    throw new Error('--input is out of place.');
  if (flink !== undefined && (memory ?? store ?? uncombined) !== undefined)
    throw new Error('Flink has no such option.');
  if (sql !== undefined && (flink === undefined || !(workload in SQL_FORMS))) throw new Error('--sql is out of place.');
  if (values.spilled ? sql !== undefined && !(workload in SQL_TWINS) : values.scale !== undefined)
    throw new Error(`--${values.spilled ? 'sql' : 'scale'} is out of place.`);
  const engine = flink === undefined ? 'millrace' : 'flink';
  const form = values.spilled ? changesOf(spilledForm(workload, values.scale), engine) : {};
  return {
    ...form,
    engine,
    workload,
    events: wholeNumber('events', values.events ?? form.events ?? WORKLOADS[NAMES.indexOf(workload)]!.events),
    parallelism: wholeNumber('parallelism', values.parallelism ?? availableParallelism()),
    backend: flink === undefined ? store : oneOf(['hashmap', 'rocksdb'], flink),
    checkpointMs: wholeNumber('checkpoint-ms', values['checkpoint-ms'] ?? 1000, 0),
    sql: sql === undefined ? undefined : oneOf(SQL_FORMS[workload]!, sql),
    memory: memory ?? form.memory,
    input: input && callersPath(input),
    isUncombined: uncombined,
    isUnaligned: values.unaligned,
  };
}

console.log(JSON.stringify(await runChecked(parsedOrExit(USAGE, parseTrial))));

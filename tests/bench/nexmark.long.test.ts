import { simulate } from 'millrace/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Answer } from '../../bench/answer.js';
import type { Expected } from '../../bench/engines/checked.js';
import { runMillrace } from '../../bench/engines/millrace.js';
import { removeScratch } from '../../bench/engines/scratch.js';
import { BASE } from '../../bench/events.js';
import { answersOf } from '../../bench/nexmark/answers.js';
import q1 from '../../bench/nexmark/q1.js';
import q2 from '../../bench/nexmark/q2.js';
import q3 from '../../bench/nexmark/q3.js';
import q4 from '../../bench/nexmark/q4.js';
import q5 from '../../bench/nexmark/q5.js';
import q7 from '../../bench/nexmark/q7.js';
import q8 from '../../bench/nexmark/q8.js';
import q11 from '../../bench/nexmark/q11.js';
import { QUERIES, type Query } from '../../bench/nexmark/sql.js';
import sqlJob from '../../bench/nexmark/sql-job.js';
import { UPDATING } from '../../bench/nexmark/streaming-sql.js';

/** A low rate, so that few events span many windows, and bidders pause long enough to end a session. */
const SIZE = { events: 20_000, rate: 250 };

let answers: Record<Query, Expected>;
let sqlAnswers: Record<Query, Expected>;

beforeAll(async () => {
  answers = await answersOf(SIZE);
  sqlAnswers = await answersOf(SIZE, true);
});

afterAll(removeScratch);

async function answerOf(job: typeof q1, workload: Query): Promise<Answer> {
  const params = { ...SIZE, workload, parallelism: 2, input: '', out: '', isUncombined: false };
  const sim = simulate(job, { now: BASE, params });
  await sim.finish();
  const answer = new Answer();
  for (const digest of sim.ports.digested.take()) answer.add(digest);
  expect(answer.results).toBeGreaterThanOrEqual(5);
  return answer;
}

const JOBS = { q1, q2, q3, q4, q5, q7, q8, q11 };

test.each(QUERIES)('%s gives the rows that DuckDB does', async (query) => {
  expect(await answerOf(JOBS[query], query)).toEqual(answers[query]);
});

test.each(QUERIES)('%s as SQL leaves the rows that DuckDB gives', async (query) => {
  const { results, checksum } = sqlAnswers[query];
  expect(await answerOf(sqlJob, query)).toMatchObject(UPDATING.has(query) ? { checksum } : { results, checksum });
});

test('a query gives the same in the process that is measured', async () => {
  const trial = { engine: 'millrace', workload: 'q5', parallelism: 2, checkpointMs: 1000, ...SIZE } as const;
  expect(await runMillrace(trial, 'nexmark')).toMatchObject({ ...answers.q5 });
});

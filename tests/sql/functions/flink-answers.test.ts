import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { answerTo } from './evaluate.js';

/** Each line has an expression, with the type and the text that Flink 2.2.0 gave for it in UTC. */
const RECORDED = readFileSync(new URL('flink-answers.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line) as [string, string, string | null]);

test.each([false, true])("expressions have Flink's types and values, with literals hidden: %s", (hidesLiterals) => {
  expect(RECORDED.length).toBeGreaterThan(400);
  const answers = RECORDED.map(([expression]) => {
    const { type, text } = answerTo(expression, { hidesLiterals });
    return [expression, type.replace(/(VAR)?CHAR\(\d+\)/g, 'STRING'), text];
  });
  expect(answers).toEqual(RECORDED);
});

// The manual lists these. Flink's own answer is last.
test.each([
  ["CAST(TIMESTAMP '1969-12-31 23:00:00' AS DATE)", '1969-12-31', '1970-01-01'],
  ["CEIL(TIMESTAMP '2024-05-01 10:00:00' TO MONTH)", '2024-06-01 00:00:00', '2024-05-01 00:00:00'],
  ["TIMESTAMPDIFF(MONTH, TIMESTAMP '2024-03-15 10:00:00', TIMESTAMP '2024-01-15 11:00:00')", '-1', '-2'],
  ["TIMESTAMPDIFF(MILLISECOND, TIMESTAMP '2024-01-01 10:00:00.9', TIMESTAMP '2024-01-01 10:00:02.1')", '1200', '1000'],
  ["DATE '2024-01-31' + INTERVAL '2' WEEK", '2024-02-14', '2024-01-31'],
  ["DATE '2024-01-31' + INTERVAL '1' QUARTER", '2024-04-30', '2024-02-29'],
  ['TO_TIMESTAMP_LTZ(1709305445.5, 0)', '2024-03-01 15:04:05.500', '2024-03-01 15:04:05.000'],
  ["TIME '10:11:12.5'", '10:11:12.5', '10:11:12'],
  ["RPAD('hi', -1, '*')", null, ''],
  ['CAST(1234.5 AS DECIMAL(4, 2))', null, ''],
])('%s is %s, where Flink gives %s', (expression, text) => {
  expect(answerTo(expression).text).toBe(text);
});

import { expect, test } from 'vitest';
import { type ScriptOptions, stagesOf } from '../../../src/sql/script/stages.js';

const TABLES = `CREATE TABLE f (k STRING, n INT) WITH ('connector' = 'filesystem', 'path' = 'no/f', 'format' = 'csv');
CREATE TABLE g (k STRING, n BIGINT) WITH ('connector' = 'filesystem', 'path' = 'no/g', 'format' = 'json');
CREATE TABLE p (k STRING PRIMARY KEY NOT ENFORCED, n BIGINT) WITH ('connector' = 'paimon', 'path' = 'no/p');
`;
const BATCH = "SET 'execution.runtime-mode' = 'batch';";
const LOOKUP = `INSERT INTO g SELECT p.* FROM (SELECT k, PROCTIME() AS t FROM f) o
  JOIN p FOR SYSTEM_TIME AS OF o.t ON o.k = p.k`;

const stages = (text: string, options: Partial<ScriptOptions> = {}) =>
  stagesOf({ text, name: 'a.sql' }, { variables: {}, view: 'lines', isResumable: false, ...options });
const failureOf = (text: string, options?: Partial<ScriptOptions>): Promise<string> =>
  stages(text, options).then(
    () => 'no failure',
    (error: Error) => error.message,
  );
const table = (options: string): string => `CREATE TABLE t (k STRING) WITH (${options});`;

test.each([
  ['INSERT INTO g SELECT * FROM f; INSERT INTO p SELECT * FROM f', 'insert'],
  ['INSERT INTO g SELECT * FROM f; INSERT INTO p SELECT * FROM g', 'insert insert'],
  [`INSERT INTO p SELECT * FROM f; ${LOOKUP}`, 'insert insert'],
  [`INSERT INTO p SELECT * FROM f /*+ OPTIONS('source.monitor-interval' = '1 s') */; ${LOOKUP}`, 'insert'],
  ['INSERT INTO p SELECT * FROM f; INSERT INTO p SELECT k, n + 1 FROM p WHERE n < 0', 'insert'],
  [
    `${BATCH} INSERT INTO p SELECT * FROM f; DELETE FROM p; SELECT * FROM p; EXPLAIN TABLE p`,
    'insert delete select explain',
  ],
])('%s runs as: %s', async (text, expected) => {
  expect((await stages(TABLES + text)).map(({ kind }) => kind).join(' ')).toBe(expected);
});

test.each([
  ['SELECT * FROM p; DELETE FROM p', 'This would never run', '4:18'],
  ['INSERT INTO g SELECT k, count(*) FROM p GROUP BY k', 'g can only be added to', '4:1'],
  ['SELECT * FROM p ORDER BY n', 'Add LIMIT', '4:1'],
  ['SELECT * FROM a.csv', 'single quotes', '4:15'],
  ['DELETE FROM f', 'only for Paimon tables', '4:13'],
  ["ALTER TABLE p SET ('bucket' = '2')", 'cannot change', '4:20'],
  ["ALTER TABLE p SET ('write-onli' = 'true')", 'Did you mean write-only?', '4:20'],
  ['INSERT INTO p (n) VALUES (1)', 'The column k cannot be NULL', '4:1'],
  ['INSERT OVERWRITE p SELECT * FROM f', 'INSERT OVERWRITE is not supported', '4:1'],
  ["SET 'table.exec.state.tl' = '1 h'", 'Did you mean table.exec.state.ttl?', '4:5'],
  ["SET 'table.exec.state.ttl' = 'soon'", 'must be a duration', '4:5'],
  ["SELECT * FROM 'no/such.csv'", 'No file matches', '4:15'],
  [`SELECT * FROM '\${NO_SUCH_VARIABLE}'`, 'Add --param NO_SUCH_VARIABLE=VALUE', '4:15'],
  [table("'connector' = 'kafak'"), 'Did you mean kafka?', '4:33'],
  [table("'conector' = 'kafka'"), 'Did you mean connector?', '4:33'],
  [table("'connector' = 'filesystem', 'fromat' = 'csv'"), 'Did you mean format?', '4:61'],
  [table("'connector' = 'filesystem', 'format' = 'avro'"), "must be 'csv' or 'json' or 'parquet'", '4:61'],
  [table("'connector' = 'jdbc', 'url' = 'jdbc:mysql://127.0.0.1/a'"), 'No other database', '4:55'],
])('%s is refused', async (text, problem, place) => {
  const message = await failureOf(TABLES + text);
  expect(message).toContain(problem);
  expect(message).toContain(`at a.sql:${place}\n`);
});

test('a script that resumes has one job, and no DELETE before it', async () => {
  const failure = (text: string) => failureOf(TABLES + text, { isResumable: true });
  expect(await failure('DELETE FROM p; INSERT INTO p SELECT * FROM f')).toContain('would run again');
  expect(await failure('INSERT INTO g SELECT * FROM f; INSERT INTO p SELECT * FROM g')).toContain('a second job');
  expect(await failure('INSERT INTO p SELECT * FROM f; DELETE FROM p')).toBe('no failure');
});

const JDBC = "'connector' = 'jdbc', 'table-name' = 't'";
const KAFKA = "'connector' = 'kafka', 'topic' = 't', 'format' = 'json', 'properties.bootstrap.servers' = '127.0.0.1:1'";

test.each([
  `${JDBC}, 'pasword' = 'hunter2'`,
  `${JDBC}, 'password' = 'hunter2', 'ulr' = 'x'`,
  `${JDBC}, 'password' = 'it'hunter2'`,
  `${JDBC}, 'password' = 'a', hunter2'`,
  `${JDBC}, 'password' = 'hunter2`,
  `${JDBC}, 'password' 'hunter2'`,
  `${JDBC}, 'password' = hunter2`,
  `${JDBC}, password = "hunter2"`,
  `${JDBC}, 'url' = 'jdbc:mysql://ann:hunter2@127.0.0.1/a'`,
  `${JDBC}, 'url' 'postgres://ann:hunter2@127.0.0.1/a'`,
  `${JDBC}, 'url' = 'postgresql://ann:a/hunter2@127.0.0.1/a'`,
  `${KAFKA}, 'properties.sasl.jaas.config' = 'Login required username="ann" password="hunter2";'`,
  `${KAFKA}, 'properties.ssl.keystore.key' = 'BEGIN\nhunter2', 'x' = 'y'`,
  `${KAFKA}, 'avro-confluent.basic-auth.user-info' = 'ann:hunter2'`,
  `${KAFKA}, 'avro-confluent.bearer-auth.token' = 'hunter2'`,
  `'connector' = 'paimon', 's3.secret-key' = 'hunter2', 'paht' = 'x'`,
])('the error about %j shows no secret', async (options) => {
  const message = await failureOf(table(options));
  expect(message).toMatch(/at a\.sql:\d+:\d+/);
  expect(message).not.toMatch(/hunter|ter2/);
});

import { expect, test } from 'vitest';
import { folderWith, rows } from '../../../harness/child.js';
import { sql } from '../../../sql/script/command.js';
import { freshPrefix } from './prefix.js';

test.each(["'csv', 'csv.null-literal' = 'NA'", "'parquet'"])(
  'a script writes partitioned files to a bucket, and reads them back: %s',
  async (format) => {
    const { location, s3 } = freshPrefix();
    const script = `CREATE TABLE sales (shop STRING, cents INT) PARTITIONED BY (shop) WITH (
      'connector' = 'filesystem', 'path' = '${location}/sales', 'format' = ${format},
      's3.endpoint' = '${s3.endpoint}',
      's3.region' = '${s3.region}', 's3.access-key' = '${s3.accessKeyId}', 's3.secret-key' = '${s3.secretAccessKey}');
    INSERT INTO sales VALUES ('north', 5), ('south', 1), ('north', 7);
    SELECT shop, sum(cents) AS cents FROM sales GROUP BY shop ORDER BY shop`;
    expect(rows((await sql(folderWith(), [script]).succeeded()).stdout)).toEqual([
      { shop: 'north', cents: 12 },
      { shop: 'south', cents: 1 },
    ]);
  },
);

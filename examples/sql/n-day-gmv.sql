-- What has a buyer spent in each category in the 7 days up to their last order or visit?

SET 'table.local-time-zone' = 'Asia/Shanghai';

CREATE TABLE orders (buyer STRING, category STRING, cents BIGINT, `at` BIGINT, ts AS TO_TIMESTAMP_LTZ(`at`, 3))
WITH ('connector' = 'filesystem', 'path' = 'orders/*.jsonl', 'format' = 'json', 'source.monitor-interval' = '1s');

CREATE TABLE visits (buyer STRING, `at` BIGINT, ts AS TO_TIMESTAMP_LTZ(`at`, 3))
WITH ('connector' = 'filesystem', 'path' = 'visits/*.jsonl', 'format' = 'json', 'source.monitor-interval' = '1s');

CREATE TABLE daily (
  buyer STRING,
  category STRING,
  `day` STRING,
  orders BIGINT,
  cents BIGINT,
  `at` TIMESTAMP_LTZ(3),
  PRIMARY KEY (buyer, category, `day`) NOT ENFORCED
) PARTITIONED BY (`day`) WITH (
  'connector' = 'paimon',
  'path' = 'warehouse/daily',
  'merge-engine' = 'aggregation',
  'fields.orders.aggregate-function' = 'sum',
  'fields.cents.aggregate-function' = 'sum',
  'fields.at.aggregate-function' = 'max',
  'changelog-producer' = 'lookup',
  'partition.expiration-time' = '8d',
  'partition.timestamp-formatter' = 'yyyyMMdd'
);

CREATE TABLE gmv (
  buyer STRING,
  category STRING,
  asOf TIMESTAMP_LTZ(3),
  orders BIGINT,
  cents BIGINT,
  PRIMARY KEY (buyer, category) NOT ENFORCED
) WITH ('connector' = 'paimon', 'path' = 'warehouse/gmv');

-- A visit is no order and no money, in no category.
INSERT INTO daily
SELECT buyer, category, DATE_FORMAT(ts, 'yyyyMMdd'), 1, cents, ts FROM orders
UNION ALL
SELECT buyer, '', DATE_FORMAT(ts, 'yyyyMMdd'), 0, 0, ts FROM visits;

-- A category that has aged out loses its row.
INSERT INTO gmv
SELECT d.buyer, d.category, MAX(seen.asOf), SUM(d.orders), SUM(d.cents)
FROM daily d
JOIN (SELECT buyer, MAX(`at`) AS asOf FROM daily GROUP BY buyer) seen ON d.buyer = seen.buyer
WHERE d.orders > 0 AND CAST(d.`at` AS DATE) > CAST(seen.asOf AS DATE) - INTERVAL '7' DAY
GROUP BY d.buyer, d.category;

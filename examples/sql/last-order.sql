-- When did a buyer last order from a seller, refunds excluded?

CREATE TABLE paid (buyer STRING, seller STRING, `order` STRING, paidAt BIGINT)
WITH ('connector' = 'filesystem', 'path' = 'paid/*.jsonl', 'format' = 'json', 'source.monitor-interval' = '1s');

CREATE TABLE refunds (buyer STRING, seller STRING, `order` STRING, refundedAt BIGINT)
WITH ('connector' = 'filesystem', 'path' = 'refunds/*.jsonl', 'format' = 'json', 'source.monitor-interval' = '1s');

-- Each side fills in its own column, so a refund may arrive before its payment.
CREATE TABLE orders (
  buyer STRING,
  seller STRING,
  `order` STRING,
  paidAt TIMESTAMP_LTZ(3),
  refundedAt TIMESTAMP_LTZ(3),
  PRIMARY KEY (buyer, seller, `order`) NOT ENFORCED
) WITH (
  'connector' = 'paimon',
  'path' = 'warehouse/orders',
  'merge-engine' = 'partial-update',
  'changelog-producer' = 'lookup'
);

CREATE TABLE last_order (
  buyer STRING,
  seller STRING,
  lastPaidAt TIMESTAMP_LTZ(3),
  PRIMARY KEY (buyer, seller) NOT ENFORCED
) WITH ('connector' = 'paimon', 'path' = 'warehouse/last-order');

INSERT INTO orders
SELECT buyer, seller, `order`, TO_TIMESTAMP_LTZ(paidAt, 3), CAST(NULL AS TIMESTAMP_LTZ(3)) FROM paid
UNION ALL
SELECT buyer, seller, `order`, CAST(NULL AS TIMESTAMP_LTZ(3)), TO_TIMESTAMP_LTZ(refundedAt, 3) FROM refunds;

INSERT INTO last_order
SELECT buyer, seller, MAX(paidAt) FILTER (WHERE refundedAt IS NULL)
FROM orders
GROUP BY buyer, seller;

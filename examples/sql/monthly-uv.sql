-- How many different users did a site have in each calendar month?

SET 'table.local-time-zone' = 'Asia/Shanghai';

CREATE TABLE views (
  site STRING,
  `user` BIGINT,
  `at` BIGINT,
  ts AS TO_TIMESTAMP_LTZ(`at`, 0),
  WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE
) WITH (
  'connector' = 'filesystem',
  'path' = 'views/*.csv',
  'format' = 'csv',
  'csv.header' = 'true',
  'source.monitor-interval' = '1s'
);

CREATE TABLE report (site STRING, `month` STRING, exact BIGINT, estimate BIGINT)
WITH ('connector' = 'filesystem', 'path' = 'out/uv', 'format' = 'json');

-- A real job picks one of the two counts.
INSERT INTO report
SELECT site, DATE_FORMAT(window_start, 'yyyy-MM'), COUNT(DISTINCT `user`), APPROX_COUNT_DISTINCT(`user`)
FROM TUMBLE(TABLE views, DESCRIPTOR(ts), INTERVAL '1' MONTH)
GROUP BY site, window_start, window_end;

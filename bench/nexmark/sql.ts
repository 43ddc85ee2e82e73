/** The queries as DuckDB's SQL over the tables `person`, `auction` and `bid`. Times are in milliseconds. */
export const SQL = {
  q1: 'SELECT auction, bidder, 0.908::DOUBLE * price, dateTime, extra FROM bid',
  q2: 'SELECT auction, price FROM bid WHERE auction % 123 = 0',
  q3: `
    SELECT p.name, p.city, p.state, a.id
    FROM auction a JOIN person p ON a.seller = p.id
    WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA')`,
  q4: `
    WITH winners AS (
      SELECT a.category, max(b.price) AS price, max(b.dateTime) + longestAuctionMs() - 1 AS knownAt
      FROM auction a JOIN bid b ON a.id = b.auction AND b.dateTime BETWEEN a.dateTime AND a.expires
      GROUP BY a.id, a.category)
    SELECT category, knownAt - knownAt % 86400000 AS start, sum(price)::DOUBLE / count(*)
    FROM winners GROUP BY category, start`,
  q5: `
    WITH counts AS (
      SELECT auction, count(*) AS bids, dateTime - dateTime % 2000 - back AS start
      FROM bid, range(0, 10000, 2000) AS slides(back) GROUP BY auction, start)
    SELECT auction, bids, start FROM counts QUALIFY bids = max(bids) OVER (PARTITION BY start)`,
  q7: `
    SELECT auction, price, bidder, dateTime, extra FROM bid
    QUALIFY price = max(price) OVER (PARTITION BY dateTime // 10000)`,
  q8: `
    SELECT id, name, dateTime - dateTime % 10000 FROM person p
    WHERE EXISTS (FROM auction a WHERE a.seller = p.id AND a.dateTime // 10000 = p.dateTime // 10000)`,
  q11: `
    WITH gaps AS (
      SELECT bidder, dateTime, dateTime - lag(dateTime) OVER (PARTITION BY bidder ORDER BY dateTime) AS gap FROM bid),
    numbered AS (
      SELECT bidder, dateTime, count(*) FILTER (gap > 10000) OVER (PARTITION BY bidder ORDER BY dateTime) AS session
      FROM gaps)
    SELECT bidder, count(*), min(dateTime), max(dateTime) + 10000 FROM numbered GROUP BY bidder, session`,
} as const;

/** The standard q4, which `streaming-sql.ts` has: one average for each category, cut to a whole number. */
export const STANDARD_Q4 = `
  SELECT category, sum(price) // count(*) FROM (
    SELECT a.category, max(b.price) AS price
    FROM auction a JOIN bid b ON a.id = b.auction AND b.dateTime BETWEEN a.dateTime AND a.expires
    GROUP BY a.id, a.category)
  GROUP BY category`;

export type Query = keyof typeof SQL;

export const QUERIES = Object.keys(SQL) as Query[];

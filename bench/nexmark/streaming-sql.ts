/**
 * The queries as streaming SQL. Millrace and Flink are given the same text, over `person`, `auction` and `bid`.
 * The event time is named `ts`, since Flink reserves the word `dateTime`.
 */
import type { Query } from './sql.js';

export const STREAMING_SQL: Readonly<Record<Query, string>> = {
  q1: 'SELECT auction, bidder, 0.908E0 * price AS price, ts, extra FROM bid',
  q2: 'SELECT auction, price FROM bid WHERE MOD(auction, 123) = 0',
  q3: `
    SELECT p.name, p.city, p.state, a.id
    FROM auction a JOIN person p ON a.seller = p.id
    WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA')`,
  q4: `
    SELECT category, AVG(price) AS average
    FROM (
      SELECT a.category, MAX(b.price) AS price
      FROM auction a JOIN bid b ON a.id = b.auction AND b.ts BETWEEN a.ts AND a.expires
      GROUP BY a.id, a.category)
    GROUP BY category`,
  q5: `
    SELECT c.auction, c.bids, c.window_start
    FROM (${hopCounts()}) c
    JOIN (SELECT window_start, window_end, MAX(bids) AS most FROM (${hopCounts()}) GROUP BY window_start, window_end) m
      ON c.window_start = m.window_start AND c.window_end = m.window_end AND c.bids >= m.most`,
  q7: `
    SELECT b.auction, b.price, b.bidder, b.ts, b.extra
    FROM bid b JOIN (
      SELECT MAX(price) AS highest, window_time AS closes FROM ${tenSeconds('bid')}
      GROUP BY window_start, window_end, window_time) m
      ON b.price = m.highest AND b.ts BETWEEN m.closes - INTERVAL '9.999' SECOND AND m.closes`,
  q8: `
    SELECT p.id, p.name, p.window_start
    FROM (SELECT id, name, window_start, window_end FROM ${tenSeconds('person')} GROUP BY id, name, window_start, window_end) p
    JOIN (SELECT seller, window_start, window_end FROM ${tenSeconds('auction')} GROUP BY seller, window_start, window_end) a
      ON p.id = a.seller AND p.window_start = a.window_start AND p.window_end = a.window_end`,
  q11: `
    SELECT bidder, COUNT(*) AS bids, window_start, window_end
    FROM SESSION(TABLE bid PARTITION BY bidder, DESCRIPTOR(ts), INTERVAL '10' SECOND)
    GROUP BY bidder, window_start, window_end`,
};

/** These revise their rows. How often depends on timing, so what is checked is the sum of the digests that are left. */
export const UPDATING: ReadonlySet<Query> = new Set(['q4', 'q5']);

function tenSeconds(table: string): string {
  return `TUMBLE(TABLE ${table}, DESCRIPTOR(ts), INTERVAL '10' SECOND)`;
}

function hopCounts(): string {
  return `
    SELECT auction, COUNT(*) AS bids, window_start, window_end
    FROM HOP(TABLE bid, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND)
    GROUP BY auction, window_start, window_end`;
}

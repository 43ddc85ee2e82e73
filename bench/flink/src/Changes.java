import java.time.Duration;
import java.util.Map;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;

/** The workloads of bench/wide/changes.ts that are Flink SQL. */
final class Changes {
  private static final int FEW_BIDDERS = Shape.keys(10_000);
  private static final int BIDDERS = Shape.keys(100_000);
  private static final int SELLERS = Shape.keys(50_000);
  private static final int KNOWN_SELLERS = Shape.keys(40_000);
  private static final DecimalData[] AMOUNTS = new DecimalData[10_001];

  static {
    for (int cents = 0; cents < AMOUNTS.length; cents++) AMOUNTS[cents] = DecimalData.fromUnscaledLong(cents, 12, 2);
  }

  static Sql.Query money(int events) {
    var charges = Sql.Input.timed("bidder INT NOT NULL, amount DECIMAL(12, 2) NOT NULL", 0, 1, events,
        i -> GenericRowData.of(Events.draw(i, 2, FEW_BIDDERS), AMOUNTS[1 + Events.draw(i, 3, 10_000)], timestamp(i)));
    return new Sql.Query(Map.of("charges", charges), "bidder INT, opens TIMESTAMP(3), n BIGINT, total DECIMAL(38, 2)", false,
        r -> Events.hash(r.getInt(0), Sql.time(r, 1), (int) r.getLong(2), (int) r.getDecimal(3, 38, 2).toUnscaledLong()), """
        SELECT bidder, window_start, COUNT(*), SUM(amount)
        FROM TUMBLE(TABLE charges, DESCRIPTOR(ts), %s)
        GROUP BY bidder, window_start, window_end""".formatted(interval(10_000)));
  }

  static Sql.Query cumulative(int events) {
    return new Sql.Query(Sql.bids(events, FEW_BIDDERS, ""), "bidder INT, opens TIMESTAMP(3), closes TIMESTAMP(3), n BIGINT, total INT", false,
        r -> Events.hash(r.getInt(0), Sql.time(r, 1), Sql.time(r, 2), Events.hash((int) r.getLong(3), r.getInt(4), 0, 0)), """
        SELECT bidder, window_start, window_end, COUNT(*), SUM(price)
        FROM CUMULATE(TABLE bids, DESCRIPTOR(ts), %s, %s)
        GROUP BY bidder, window_start, window_end""".formatted(interval(10_000), interval(60_000)));
  }

  /** The rank is left out of the result, which spares Flink the updates of the rows below a change. */
  static Sql.Query groupTop(int events) {
    return new Sql.Query(partitionedBids(events), "auction INT, bidder INT, price INT, channel STRING, millis BIGINT", true,
        r -> Events.hash(r.getInt(0), r.getInt(2), 0, 0), """
        SELECT auction, bidder, price, channel, millis
        FROM (SELECT auction, bidder, price, channel, millis, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC) AS place FROM %s)
        WHERE place <= 3""".formatted(latest("bids", "bidder")));
  }

  /** The window functions take no changes, so the query computes the window's start. */
  static Sql.Query tableWindows(int events) {
    return new Sql.Query(partitionedBids(events), "tag INT, opens BIGINT, n BIGINT, total INT", true,
        r -> Events.hash(r.getInt(0), (int) r.getLong(1), (int) r.getLong(2), r.getInt(3)), """
        SELECT tag(channel), opens, COUNT(*), SUM(price)
        FROM (SELECT channel, price, millis - MOD(millis, %d) AS opens FROM %s)
        GROUP BY channel, opens""".formatted(Shape.spanMs(10_000), latest("bids", "bidder")));
  }

  static Sql.Query tableJoin(int events) {
    var purchases = Sql.Input.partitioned("bidder INT NOT NULL, seller INT NOT NULL, price INT NOT NULL, millis BIGINT NOT NULL", events - events / 5,
        i -> GenericRowData.of(Wide.partitionedKey(i, 2, BIDDERS), Events.draw(i, 5, SELLERS), 1 + Events.draw(i, 3, 10_000), Events.time(i)));
    var sellers = Sql.Input.partitioned("seller INT NOT NULL, level INT NOT NULL, millis BIGINT NOT NULL", events / 5,
        i -> GenericRowData.of(Wide.partitionedKey(i, 6, KNOWN_SELLERS), 1 + Events.draw(i, 7, 1000), Events.time(i * 4)));
    return new Sql.Query(Map.of("purchases", purchases, "sellers", sellers), "bidder INT, seller INT, price INT, level INT", true,
        r -> Events.hash(r.getInt(0), r.getInt(1), r.getInt(2), r.getInt(3)), """
        SELECT p.bidder, p.seller, p.price, COALESCE(s.level, 0)
        FROM %s AS p LEFT JOIN %s AS s ON p.seller = s.seller""".formatted(latest("purchases", "bidder"), latest("sellers", "seller")));
  }

  static Sql.Query outerIntervalJoin(int events) {
    return new Sql.Query(Map.of("orders", transfers(0, events), "payments", transfers(1, events)),
        "id INT, amount INT, tag INT, paid_id INT, paid INT, paid_tag INT, paid_at TIMESTAMP(3)", false, Changes::pairDigest, """
        SELECT o.id, o.amount, tag(o.channel), p.id, p.amount, tag(p.channel), CAST(p.ts AS TIMESTAMP(3))
        FROM orders AS o FULL JOIN payments AS p ON o.id = p.id AND p.ts BETWEEN o.ts AND o.ts + %s""".formatted(interval(3000)));
  }

  private static int pairDigest(RowData r) {
    if (r.isNullAt(0)) return ~Events.hash(r.getInt(3), r.getInt(4), r.getInt(5), 0);
    int paid = r.isNullAt(3) ? 0 : Events.hash(r.getInt(4), Sql.time(r, 6), r.getInt(5), 0);
    return Events.hash(r.getInt(0), r.getInt(1), r.getInt(2), paid);
  }

  private static Sql.Input transfers(int parity, int events) {
    return Sql.Input.timed("id INT NOT NULL, amount INT NOT NULL, channel STRING NOT NULL", parity, 2, events, i -> {
      Events.Transfer transfer = Events.transfer(i);
      return GenericRowData.of(transfer.order, transfer.amount, Sql.channel(i), TimestampData.fromEpochMillis(transfer.ts));
    });
  }

  private static Map<String, Sql.Input> partitionedBids(int events) {
    return Map.of("bids", Sql.Input.partitioned(Sql.BID + ", millis BIGINT NOT NULL", events,
        i -> GenericRowData.of(i / 100 + Events.draw(i, 1, 1000), Wide.partitionedKey(i, 2, BIDDERS), 1 + Events.draw(i, 3, 10_000),
            Sql.channel(i), Events.time(i))));
  }

  /** Flink plans this as a deduplication that keeps the last row. */
  private static String latest(String table, String key) {
    return "(SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY arrived DESC) AS age FROM %s) WHERE age = 1)".formatted(key, table);
  }

  private static TimestampData timestamp(int i) {
    return TimestampData.fromEpochMillis(Events.time(i));
  }

  private static String interval(long usualMs) {
    Duration span = Shape.span(usualMs);
    return "INTERVAL '%d:%02d:%02d' HOUR TO SECOND".formatted(span.toHours(), span.toMinutesPart(), span.toSecondsPart());
  }
}

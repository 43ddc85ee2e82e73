import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** The events and the digest of bench/nexmark, as Flink SQL's own rows. The query's text comes from there too. */
final class Nexmark {
  static final int DISORDER = 4000;
  static final int TIME_COLUMN = 4;

  private static final int RATE = 10_000;
  private static final int ROUND = 50;
  private static final int AUCTIONS_PER_ROUND = 3;
  private static final long FIRST_ID = 1000;
  private static final int ACTIVE_PEOPLE = 1000;
  private static final int OPEN_AUCTIONS = 100;
  private static final int HOT_EVERY = 100;
  private static final int LEAD = 10;
  private static final int LONGEST_AUCTION_MS = (int) Math.ceil(2000.0 * OPEN_AUCTIONS * ROUND / AUCTIONS_PER_ROUND / RATE);

  private static final String[] FIRST_NAMES = "Ada Bruno Chen Dana Emil Farah Gus Hana Ivan Jo Kofi".split(" ");
  private static final String[] LAST_NAMES = "Abbott Brandt Castro Diaz Evans Fujii Gupta Haas Ito".split(" ");
  private static final StringData[] CITIES = listed("Phoenix,Los Angeles,San Francisco,Boise,Portland,Bend,Seattle,Cheyenne");
  private static final StringData[] STATES = listed("AZ,CA,ID,OR,WA,WY");
  private static final StringData[] CHANNELS = strings(1000, n -> "channel-" + n);
  private static final StringData[] URLS = strings(1000, n -> "https://example.com/item.htm?channel_id=" + n);
  private static final StringData[] WORDS = textsOf(10);
  private static final StringData[] DESCRIPTIONS = textsOf(50);
  private static final StringData[] PERSON_PADDING = textsOf(120);
  private static final StringData[] AUCTION_PADDING = textsOf(390);
  private static final StringData[] BID_PADDING = textsOf(68);
  private static final long[] PRICES =
      IntStream.range(0, 16_384).mapToLong(n -> Math.round(100 * StrictMath.pow(10, 6.0 * n / 16_384))).toArray();

  /** One table of all the events and a view of each kind, as in the Nexmark project's own set-up for Flink. */
  static void attach(StreamTableEnvironment sql, String query) {
    sql.executeSql("""
        CREATE TABLE events (
          kind INT,
          person ROW<id BIGINT, name STRING, emailAddress STRING, creditCard STRING, city STRING, state STRING, extra STRING>,
          auction ROW<id BIGINT, itemName STRING, description STRING, initialBid BIGINT, reserve BIGINT,
            expires TIMESTAMP(3), seller BIGINT, category BIGINT, extra STRING>,
          bid ROW<auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, extra STRING>,
          ts TIMESTAMP(3),
          WATERMARK FOR ts AS SOURCE_WATERMARK()
        ) WITH ('connector' = 'bench')""");
    String[] kinds = {"person", "auction", "bid"};
    for (int kind = 0; kind < kinds.length; kind++) {
      sql.executeSql("CREATE VIEW %1$s AS SELECT e.%1$s.*, ts FROM events e WHERE kind = %2$d".formatted(kinds[kind], kind));
    }
    sql.createStatementSet().addInsert(TableDescriptor.forConnector("bench").build(), sql.sqlQuery(query)).attachAsDataStream();
  }

  static RowData event(int i) {
    int round = i / ROUND;
    long time = Events.BASE + i * 1000L / RATE;
    TimestampData ts = TimestampData.fromEpochMillis(time);
    if (i % ROUND == 0) return GenericRowData.of(0, person(i, round), null, null, ts);
    if (i % ROUND <= AUCTIONS_PER_ROUND) return GenericRowData.of(1, null, auction(i, round, time), null, ts);
    return GenericRowData.of(2, null, null, bid(i, round), ts);
  }

  private static RowData person(int i, int round) {
    StringBuilder card = new StringBuilder();
    for (int lane = 4; lane < 8; lane++) card.append(lane > 4 ? " " : "").append(1000 + Events.draw(i, lane, 9000));
    return GenericRowData.of(FIRST_ID + round, StringData.fromString(pick(FIRST_NAMES, i, 1) + " " + pick(LAST_NAMES, i, 2)),
        StringData.fromString(pick(WORDS, i, 3) + "@example.com"), StringData.fromString(card.toString()),
        pick(CITIES, i, 8), pick(STATES, i, 9), pick(PERSON_PADDING, i, 10));
  }

  private static RowData auction(int i, int round, long time) {
    long initialBid = priceOf(i, 1);
    return GenericRowData.of(FIRST_ID + round * AUCTIONS_PER_ROUND + i % ROUND - 1, pick(WORDS, i, 3), pick(DESCRIPTIONS, i, 4),
        initialBid, initialBid + priceOf(i, 5), TimestampData.fromEpochMillis(time + 1 + Events.draw(i, 7, LONGEST_AUCTION_MS)),
        FIRST_ID + (Events.draw(i, 8, 4) > 0 ? hotOf(round) : recent(i, 9, round, ACTIVE_PEOPLE)),
        10L + Events.draw(i, 10, 5), pick(AUCTION_PADDING, i, 11));
  }

  private static RowData bid(int i, int round) {
    int newestAuction = (round + 1) * AUCTIONS_PER_ROUND - 1;
    int channel = Events.draw(i, 1, Events.draw(i, 2, 2) == 0 ? 4 : CHANNELS.length);
    return GenericRowData.of(
        FIRST_ID + (Events.draw(i, 3, 2) > 0 ? hotOf(newestAuction) : recent(i, 4, newestAuction, OPEN_AUCTIONS)),
        FIRST_ID + (Events.draw(i, 5, 4) > 0 ? hotOf(round) + 1 : recent(i, 6, round, ACTIVE_PEOPLE)),
        priceOf(i, 7), CHANNELS[channel], URLS[channel], pick(BID_PADDING, i, 9));
  }

  private static <T> T pick(T[] choices, int i, int lane) {
    return choices[Events.draw(i, lane, choices.length)];
  }

  private static long priceOf(int i, int lane) {
    return PRICES[Events.draw(i, lane, PRICES.length)] + Events.draw(i, lane + 1, 100);
  }

  private static int hotOf(int newest) {
    return newest - newest % HOT_EVERY;
  }

  private static int recent(int i, int lane, int newest, int count) {
    int oldest = Math.max(0, newest + 1 - count);
    return oldest + Events.draw(i, lane, newest + 1 - oldest + LEAD);
  }

  private static StringData[] strings(int count, IntFunction<String> text) {
    return IntStream.range(0, count).mapToObj(n -> {
      BinaryStringData data = BinaryStringData.fromString(text.apply(n));
      data.ensureMaterialized();
      return data;
    }).toArray(StringData[]::new);
  }

  private static StringData[] listed(String list) {
    String[] texts = list.split(",");
    return strings(texts.length, n -> texts[n]);
  }

  private static StringData[] textsOf(int length) {
    return strings(256, n -> {
      char[] letters = new char[(int) Math.round(length * (0.8 + Events.draw(n, length, 400) / 1000.0))];
      for (int k = 0; k < letters.length; k++) letters[k] = (char) ('a' + Events.draw(n, k, 26));
      return new String(letters);
    });
  }

  /** A row that is taken back counts against the sum. */
  static Bench.Digest<RowData> digestOf(RowType type) {
    LogicalTypeRoot[] columns = type.getChildren().stream().map(column -> column.getTypeRoot()).toArray(LogicalTypeRoot[]::new);
    return row -> {
      int digest = 1;
      for (int n = 0; n < columns.length; n++) {
        digest = Events.mix(digest + switch (columns[n]) {
          case VARCHAR -> textHash((BinaryStringData) row.getString(n));
          case BIGINT -> (int) (row.getLong(n) * 1000);
          case DOUBLE -> (int) (long) (row.getDouble(n) * 1000);
          case TIMESTAMP_WITHOUT_TIME_ZONE -> (int) (row.getTimestamp(n, 3).getMillisecond() * 1000);
          default -> throw new IllegalArgumentException("no digest for " + columns[n]);
        });
      }
      return row.getRowKind() == RowKind.DELETE || row.getRowKind() == RowKind.UPDATE_BEFORE ? -digest : digest;
    };
  }

  /** The texts are ASCII, so bytes are characters. */
  private static int textHash(BinaryStringData text) {
    MemorySegment[] segments = text.getSegments();
    if (segments.length > 1) return text.toString().hashCode();
    int sum = 0;
    for (int at = text.getOffset(), end = at + text.getSizeInBytes(); at < end; at++) sum = sum * 31 + segments[0].get(at);
    return sum;
  }
}

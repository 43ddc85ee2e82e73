import java.time.Duration;
import java.util.Set;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsSourceWatermark;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Three workloads as Flink SQL, and the connectors for Nexmark. The source makes Flink's internal rows, and the sink
 * computes the digests from them, so that no time goes into conversions.
 */
public final class Sql {
  record Query(int bidders, String columns, Bench.Digest<RowData> digest, String text) {}

  private static final Query TUMBLING = new Query(10_000,
      "bidder INT, opens TIMESTAMP(3), n BIGINT, total INT, high INT, tags INT",
      r -> Events.hash(r.getInt(0), time(r, 1), (int) r.getLong(2), Events.hash(r.getInt(3), r.getInt(4), r.getInt(5), 0)), """
      SELECT bidder, window_start, COUNT(*), SUM(price), MAX(price), SUM(tag(channel))
      FROM TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND)
      GROUP BY bidder, window_start, window_end""");

  private static final Query SLIDING = new Query(10_000,
      "auction INT, opens TIMESTAMP(3), closes TIMESTAMP(3), n BIGINT",
      r -> Events.hash(r.getInt(0), time(r, 1), time(r, 2), (int) r.getLong(3)), """
      SELECT auction, window_start, window_end, COUNT(*)
      FROM HOP(TABLE bids, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND)
      GROUP BY auction, window_start, window_end""");

  private static final Query COUNT_OVER = counting("""
      SELECT bidder, COUNT(*) OVER (PARTITION BY bidder ORDER BY arrived ROWS UNBOUNDED PRECEDING),
        auction, price, tag(channel)
      FROM bids""");

  private static final Query COUNT_GROUP = counting("""
      SELECT bidder, COUNT(*), LAST_VALUE(auction), LAST_VALUE(price), LAST_VALUE(tag(channel))
      FROM bids GROUP BY bidder""");

  /** Static, because Flink makes the connectors' factory itself. A process runs one query. */
  private static Query query;
  private static int events;
  private static boolean isNexmark;

  private static Query counting(String text) {
    return new Query(1_000_000, "bidder INT, n BIGINT, auction INT, price INT, tag INT",
        r -> Events.hash(r.getInt(0), (int) r.getLong(1), 0, 0) + Events.hash(r.getInt(0), r.getInt(2), r.getInt(3), r.getInt(4)),
        text);
  }

  private static int time(RowData row, int column) {
    return (int) row.getTimestamp(column, 3).getMillisecond();
  }

  static void configure(Configuration c, String form) {
    c.setString("taskmanager.memory.managed.size", "512m"); // window aggregates buffer their rows there
    c.setString("table.local-time-zone", "UTC");
    c.setString("table.optimizer.agg-phase-strategy", form.equals("one-phase") ? "ONE_PHASE" : "TWO_PHASE");
    if (form.equals("mini-batch")) {
      c.setString("table.exec.mini-batch.enabled", "true");
      c.setString("table.exec.mini-batch.allow-latency", "100 ms");
      c.setString("table.exec.mini-batch.size", "100000");
    }
  }

  static void attachNexmark(StreamExecutionEnvironment env, String text, int eventCount) {
    events = eventCount;
    isNexmark = true;
    Nexmark.attach(StreamTableEnvironment.create(env), text);
  }

  static void attach(StreamExecutionEnvironment env, String workload, String form, int eventCount) {
    events = eventCount;
    query = switch (workload) {
      case "tumbling" -> TUMBLING;
      case "sliding" -> SLIDING;
      case "keyed-count" -> form.equals("over") ? COUNT_OVER : COUNT_GROUP;
      default -> throw new IllegalArgumentException("no SQL for " + workload);
    };
    StreamTableEnvironment sql = StreamTableEnvironment.create(env);
    sql.createTemporarySystemFunction("tag", Tag.class);
    sql.executeSql("CREATE TABLE bids (auction INT NOT NULL, bidder INT NOT NULL, price INT NOT NULL,"
        + " channel STRING NOT NULL, ts TIMESTAMP(3), "
        + (query == COUNT_OVER ? "arrived AS PROCTIME(), " : "")
        + "WATERMARK FOR ts AS SOURCE_WATERMARK()) WITH ('connector' = 'bench')");
    sql.executeSql("CREATE TABLE results (" + query.columns() + ") WITH ('connector' = 'bench')");
    sql.createStatementSet().addInsertSql("INSERT INTO results " + query.text()).attachAsDataStream();
  }

  /** Events.tag on Flink's own string type. Channels are ASCII, so bytes are characters. */
  public static final class Tag extends ScalarFunction {
    public int eval(@DataTypeHint(value = "STRING", bridgedTo = StringData.class) StringData text) {
      BinaryStringData bytes = (BinaryStringData) text;
      int length = bytes.getSizeInBytes();
      return length * 256 + bytes.byteAt(length - 1);
    }
  }

  private static final BinaryStringData[] CHANNELS = new BinaryStringData[64];

  static {
    for (int n = 0; n < CHANNELS.length; n++) {
      CHANNELS[n] = BinaryStringData.fromString("channel-" + n);
      CHANNELS[n].ensureMaterialized();
    }
  }

  /** Events.bid, made directly as Flink SQL's own row so that nothing has to be converted. */
  private static RowData bid(int i, int bidders) {
    return GenericRowData.of(i / 100 + Events.draw(i, 1, 1000), Events.draw(i, 2, bidders), 1 + Events.draw(i, 3, 10_000),
        CHANNELS[Events.draw(i, 4, 64)], TimestampData.fromEpochMillis(Events.time(i)));
  }

  private static DataStream<RowData> bids(StreamExecutionEnvironment env, TypeInformation<RowData> type) {
    int bidders = query.bidders();
    return env.fromSource(
        StripedSource.<RowData>generated(0, 1, events, i -> bid(i, bidders), row -> row.getTimestamp(4, 3).getMillisecond()),
        WatermarkStrategy.forBoundedOutOfOrderness(Duration.ofMillis(Events.DISORDER)), "bids", type);
  }

  private static DataStream<RowData> nexmarkEvents(StreamExecutionEnvironment env, TypeInformation<RowData> type) {
    return env.fromSource(
        StripedSource.<RowData>generated(0, 1, events, Nexmark::event, row -> row.getTimestamp(Nexmark.TIME_COLUMN, 3).getMillisecond()),
        WatermarkStrategy.forBoundedOutOfOrderness(Duration.ofMillis(Nexmark.DISORDER)), "events", type);
  }

  public static final class Factory implements DynamicTableSourceFactory, DynamicTableSinkFactory {
    @Override public String factoryIdentifier() { return "bench"; }
    @Override public Set<ConfigOption<?>> requiredOptions() { return Set.of(); }
    @Override public Set<ConfigOption<?>> optionalOptions() { return Set.of(); }
    @Override public DynamicTableSource createDynamicTableSource(Context c) { return new Bids(c.getPhysicalRowDataType()); }
    @Override public DynamicTableSink createDynamicTableSink(Context c) { return new Results(c.getPhysicalRowDataType()); }
  }

  record Bids(DataType type) implements ScanTableSource, SupportsSourceWatermark {
    @Override public DynamicTableSource copy() { return this; }
    @Override public String asSummaryString() { return "bids"; }
    @Override public ChangelogMode getChangelogMode() { return ChangelogMode.insertOnly(); }
    @Override public void applySourceWatermark() {}

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
      return new DataStreamScanProvider() {
        @Override public boolean isBounded() { return true; }

        @Override
        public DataStream<RowData> produceDataStream(ProviderContext ignored, StreamExecutionEnvironment env) {
          TypeInformation<RowData> rows = context.createTypeInformation(type);
          return isNexmark ? nexmarkEvents(env, rows) : bids(env, rows);
        }
      };
    }
  }

  record Results(DataType type) implements DynamicTableSink {
    @Override public DynamicTableSink copy() { return this; }
    @Override public String asSummaryString() { return "checksum"; }
    @Override public ChangelogMode getChangelogMode(ChangelogMode asked) { return isNexmark ? asked : ChangelogMode.upsert(); }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context c) {
      return SinkV2Provider.of(new Bench.ChecksumSink<>(isNexmark ? Nexmark.digestOf((RowType) type.getLogicalType()) : query.digest()));
    }
  }
}

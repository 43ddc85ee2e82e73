import java.time.Duration;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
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
import org.apache.flink.types.RowKind;

/**
 * Runs a workload as Flink SQL. The source makes Flink's internal rows, and the sink computes the digests from them,
 * so that no time goes into conversions.
 */
public final class Sql {
  static final String BID = "auction INT NOT NULL, bidder INT NOT NULL, price INT NOT NULL, channel STRING NOT NULL";

  /** If it `retracts`, the sink takes back the digest of each row that goes, so only the final rows count. */
  record Query(Map<String, Input> inputs, String columns, boolean retracts, Bench.Digest<RowData> digest, String text) {}

  record Input(String columns, boolean hasTime, StripedSource<RowData> source) {
    /** The last field of its rows is their time. */
    static Input timed(String columns, int first, int stride, int end, StripedSource.Generator<RowData> rows) {
      return new Input(columns + ", ts TIMESTAMP(3), WATERMARK FOR ts AS SOURCE_WATERMARK()", true,
          StripedSource.generated(first, stride, end, rows, row -> row.getTimestamp(row.getArity() - 1, 3).getMillisecond()));
    }

    static Input partitioned(String columns, int events, StripedSource.Generator<RowData> rows) {
      return new Input(columns + ", arrived AS PROCTIME()", false, Wide.partitioned(readers, events, rows, row -> 0));
    }
  }

  /** Static, because Flink makes the connectors' factory itself. A process runs one query. */
  private static Query query;
  private static int readers;
  /** Set for a query of Nexmark, which has its own table and digest, in place of `query`. */
  private static StripedSource<RowData> nexmarkEvents;

  private static Query tumbling(int events) {
    return new Query(bids(events, 10_000, ""), "bidder INT, opens TIMESTAMP(3), n BIGINT, total INT, high INT, tags INT", false,
        r -> Events.hash(r.getInt(0), time(r, 1), (int) r.getLong(2), Events.hash(r.getInt(3), r.getInt(4), r.getInt(5), 0)), """
        SELECT bidder, window_start, COUNT(*), SUM(price), MAX(price), SUM(tag(channel))
        FROM TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND)
        GROUP BY bidder, window_start, window_end""");
  }

  private static Query sliding(int events) {
    return new Query(bids(events, 10_000, ""), "auction INT, opens TIMESTAMP(3), closes TIMESTAMP(3), n BIGINT", false,
        r -> Events.hash(r.getInt(0), time(r, 1), time(r, 2), (int) r.getLong(3)), """
        SELECT auction, window_start, window_end, COUNT(*)
        FROM HOP(TABLE bids, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND)
        GROUP BY auction, window_start, window_end""");
  }

  private static final String COUNT_OVER = """
      SELECT bidder, COUNT(*) OVER (PARTITION BY bidder ORDER BY arrived ROWS UNBOUNDED PRECEDING),
        auction, price, tag(channel)
      FROM bids""";

  private static final String COUNT_GROUP = """
      SELECT bidder, COUNT(*), LAST_VALUE(auction), LAST_VALUE(price), LAST_VALUE(tag(channel))
      FROM bids GROUP BY bidder""";

  private static Query counting(int events, boolean isOver) {
    return new Query(bids(events, 1_000_000, isOver ? ", arrived AS PROCTIME()" : ""), "bidder INT, n BIGINT, auction INT, price INT, tag INT", false,
        r -> Events.hash(r.getInt(0), (int) r.getLong(1), 0, 0) + Events.hash(r.getInt(0), r.getInt(2), r.getInt(3), r.getInt(4)),
        isOver ? COUNT_OVER : COUNT_GROUP);
  }

  static int time(RowData row, int column) {
    return (int) row.getTimestamp(column, 3).getMillisecond();
  }

  static void configure(Configuration c, String form, boolean isOnRocksDb) {
    // Window aggregates buffer their rows in managed memory. They get 512 MB of it, and RocksDB keeps its 2 GB.
    c.setString("taskmanager.memory.managed.size", isOnRocksDb ? "2560m" : "512m");
    if (isOnRocksDb) c.setString("taskmanager.memory.managed.consumer-weights", "OPERATOR:20,STATE_BACKEND:80");
    c.setString("table.local-time-zone", "UTC");
    c.setString("table.optimizer.agg-phase-strategy", form.equals("one-phase") ? "ONE_PHASE" : form.equals("plain") ? "AUTO" : "TWO_PHASE");
    if (form.equals("mini-batch")) {
      c.setString("table.exec.mini-batch.enabled", "true");
      c.setString("table.exec.mini-batch.allow-latency", "100 ms");
      c.setString("table.exec.mini-batch.size", "100000");
    }
  }

  static void attachNexmark(StreamExecutionEnvironment env, String text, int events) {
    nexmarkEvents = StripedSource.generated(0, 1, events, Nexmark::event, row -> row.getTimestamp(Nexmark.TIME_COLUMN, 3).getMillisecond());
    Nexmark.attach(StreamTableEnvironment.create(env), text);
  }

  static void attach(StreamExecutionEnvironment env, String workload, String form, int events) {
    readers = env.getParallelism();
    query = switch (workload) {
      case "tumbling" -> tumbling(events);
      case "sliding" -> sliding(events);
      case "keyed-count" -> counting(events, form.equals("over"));
      case "money" -> Changes.money(events);
      case "cumulative" -> Changes.cumulative(events);
      case "group-top" -> Changes.groupTop(events);
      case "table-windows" -> Changes.tableWindows(events);
      case "table-join" -> Changes.tableJoin(events);
      case "outer-interval-join" -> Changes.outerIntervalJoin(events);
      default -> throw new IllegalArgumentException("no SQL for " + workload);
    };
    StreamTableEnvironment sql = StreamTableEnvironment.create(env);
    sql.createTemporarySystemFunction("tag", Tag.class);
    query.inputs().forEach((name, input) -> sql.executeSql("CREATE TABLE " + name + " (" + input.columns() + ") WITH ('connector' = 'bench')"));
    sql.executeSql("CREATE TABLE results (" + query.columns() + ") WITH ('connector' = 'bench')");
    sql.createStatementSet().addInsertSql("INSERT INTO results " + query.text()).attachAsDataStream();
  }

  /** Events.tag on Flink's own string type. Channels are ASCII, so bytes are characters. */
  public static final class Tag extends ScalarFunction {
    public int eval(@DataTypeHint(value = "STRING", bridgedTo = StringData.class) StringData text) {
      if (text == null) return 0;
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

  static StringData channel(int i) {
    return CHANNELS[Events.draw(i, 4, 64)];
  }

  /** Events.bid, made directly as Flink SQL's own row so that nothing has to be converted. */
  static Map<String, Input> bids(int events, int bidders, String computedColumns) {
    return Map.of("bids", Input.timed(BID + computedColumns, 0, 1, events,
        i -> GenericRowData.of(i / 100 + Events.draw(i, 1, 1000), Events.draw(i, 2, bidders), 1 + Events.draw(i, 3, 10_000),
            channel(i), TimestampData.fromEpochMillis(Events.time(i)))));
  }

  public static final class Factory implements DynamicTableSourceFactory, DynamicTableSinkFactory {
    @Override public String factoryIdentifier() { return "bench"; }
    @Override public Set<ConfigOption<?>> requiredOptions() { return Set.of(); }
    @Override public Set<ConfigOption<?>> optionalOptions() { return Set.of(); }
    @Override public DynamicTableSource createDynamicTableSource(Context c) { return new Rows(c.getObjectIdentifier().getObjectName(), c.getPhysicalRowDataType()); }
    @Override public DynamicTableSink createDynamicTableSink(Context c) { return new Results(c.getPhysicalRowDataType()); }
  }

  record Rows(String name, DataType type) implements ScanTableSource, SupportsSourceWatermark {
    @Override public DynamicTableSource copy() { return this; }
    @Override public String asSummaryString() { return name; }
    @Override public ChangelogMode getChangelogMode() { return ChangelogMode.insertOnly(); }
    @Override public void applySourceWatermark() {}

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
      return new DataStreamScanProvider() {
        @Override public boolean isBounded() { return true; }

        @Override
        public DataStream<RowData> produceDataStream(ProviderContext ignored, StreamExecutionEnvironment env) {
          if (nexmarkEvents != null) {
            return env.fromSource(nexmarkEvents, WatermarkStrategy.forBoundedOutOfOrderness(Duration.ofMillis(Nexmark.DISORDER)),
                name, context.createTypeInformation(type));
          }
          Input input = query.inputs().get(name);
          WatermarkStrategy<RowData> watermarks = input.hasTime()
              ? WatermarkStrategy.forBoundedOutOfOrderness(Duration.ofMillis(Events.DISORDER))
              : WatermarkStrategy.noWatermarks();
          return env.fromSource(input.source(), watermarks, name, context.createTypeInformation(type));
        }
      };
    }
  }

  record Results(DataType type) implements DynamicTableSink {
    @Override public DynamicTableSink copy() { return this; }
    @Override public String asSummaryString() { return "checksum"; }
    @Override public ChangelogMode getChangelogMode(ChangelogMode asked) { return nexmarkEvents != null ? asked : query.retracts() ? ChangelogMode.all() : ChangelogMode.upsert(); }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context c) {
      if (nexmarkEvents != null) return SinkV2Provider.of(new Bench.ChecksumSink<>(Nexmark.digestOf((RowType) type.getLogicalType()), row -> 1));
      Bench.Digest<RowData> sign = row -> row.getRowKind() == RowKind.INSERT || row.getRowKind() == RowKind.UPDATE_AFTER ? 1 : -1;
      return SinkV2Provider.of(new Bench.ChecksumSink<>(query.digest(), query.retracts() ? sign : row -> 1));
    }
  }
}

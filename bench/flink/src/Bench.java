import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToIntFunction;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.checkpoint.CheckpointStatsSnapshot;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Runs one workload on a local MiniCluster and prints the result line. Started by bench/engines/flink.ts. */
public final class Bench {
  private static final AtomicLong RESULTS = new AtomicLong();
  private static final AtomicInteger CHECKSUM = new AtomicInteger();

  private String workload;
  private int events;
  private int parallelism = Runtime.getRuntime().availableProcessors();
  private String backend = "hashmap";
  private int checkpointMs = 1000;
  private int rate;
  private int warmUpEvents;
  private boolean unaligned;
  private String input;
  private String sql;
  private String nexmark;

  public static void main(String[] args) {
    Bench bench = new Bench();
    try {
      bench.parse(args);
    } catch (IllegalArgumentException e) {
      System.err.println(e.getMessage());
      System.exit(2);
    }
    try {
      System.out.println(bench.run());
      System.exit(0);
    } catch (Throwable e) {
      e.printStackTrace();
      System.exit(1);
    }
  }

  private void parse(String[] args) {
    workload = args[0];
    for (int n = 1; n < args.length; n++) {
      String flag = args[n];
      if (flag.equals("--unaligned")) {
        unaligned = true;
        continue;
      }
      require(++n < args.length, flag + " needs a value");
      switch (flag) {
        case "--events" -> events = Integer.parseInt(args[n]);
        case "--parallelism" -> parallelism = Integer.parseInt(args[n]);
        case "--backend" -> backend = args[n];
        case "--checkpoint-ms" -> checkpointMs = Integer.parseInt(args[n]);
        case "--rate" -> rate = Integer.parseInt(args[n]);
        case "--warm-up-events" -> warmUpEvents = Integer.parseInt(args[n]);
        case "--input" -> input = args[n];
        case "--sql" -> sql = args[n];
        case "--nexmark" -> nexmark = args[n];
        default -> throw new IllegalArgumentException("unknown option " + flag);
      }
    }
    require(backend.equals("hashmap") || backend.equals("rocksdb"), "unknown backend " + backend);
    require(parallelism > 0, "--parallelism must be positive");
    require(checkpointMs == 0 || checkpointMs >= 10, "--checkpoint-ms must be 0 (off) or at least 10");
  }

  private static void require(boolean condition, String message) {
    if (!condition) throw new IllegalArgumentException(message);
  }

  static void bindToLoopback(Configuration c) {
    for (String key : new String[] {"rest.address", "rest.bind-address", "jobmanager.rpc.address",
        "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host"}) {
      c.setString(key, "127.0.0.1");
    }
  }

  private Configuration configuration() {
    Configuration c = new Configuration();
    bindToLoopback(c);
    c.setString("parallelism.default", Integer.toString(parallelism));
    c.setString("execution.runtime-mode", "STREAMING");
    c.setString("restart-strategy.type", "none");
    c.setString("heartbeat.timeout", "10 min");
    c.setString("pipeline.object-reuse", "true");
    c.setString("pipeline.generic-types", "false"); // fail rather than fall back to Kryo
    c.setString("pipeline.auto-watermark-interval", "20 ms");
    c.setString("state.backend.type", backend);
    if (backend.equals("rocksdb")) {
      c.setString("taskmanager.memory.managed.size", "2g");
      c.setString("execution.checkpointing.incremental", "true");
      c.setString("state.backend.rocksdb.timer-service.factory", "HEAP");
      c.setString("state.backend.rocksdb.use-bloom-filter", "true");
      c.setString("state.backend.rocksdb.compression.per.level", "NO_COMPRESSION");
    }
    if (checkpointMs > 0) {
      Path directory = Path.of(System.getProperty("java.io.tmpdir"), "checkpoints");
      c.setString("execution.checkpointing.interval", checkpointMs + " ms");
      c.setString("execution.checkpointing.mode", "EXACTLY_ONCE");
      c.setString("execution.checkpointing.storage", "filesystem");
      c.setString("execution.checkpointing.dir", directory.toUri().toString());
      c.setString("execution.checkpointing.unaligned.enabled", Boolean.toString(unaligned));
    }
    if (sql != null) Sql.configure(c, sql, backend.equals("rocksdb"));
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith("flink.")) c.setString(name.substring("flink.".length()), System.getProperty(name));
    }
    return c;
  }

  private DataStream<Integer> digests(Workloads jobs) {
    return switch (workload) {
      case "keyed-count" -> jobs.keyedCount();
      case "tumbling" -> jobs.tumbling();
      case "sliding" -> jobs.sliding();
      case "session" -> jobs.session();
      case "monthly-uv" -> jobs.monthlyUv();
      case "interval-join" -> jobs.intervalJoin();
      case "jsonl" -> jobs.jsonl(input);
      case "big-state" -> jobs.bigState();
      case "string-keys" -> Guards.stringKeys(jobs);
      case "zipf" -> jobs.zipf();
      case "nested" -> Guards.nested(jobs);
      case "chain" -> WindowJobs.chain(jobs);
      case "window-reduce" -> WindowJobs.windowReduce(jobs);
      case "window-process" -> WindowJobs.windowProcess(jobs);
      case "window-fold" -> WindowJobs.windowFold(jobs);
      case "window-top" -> WindowJobs.windowTop(jobs);
      case "sliding-top" -> WindowJobs.slidingTop(jobs);
      case "early" -> WindowJobs.early(jobs);
      case "lateness" -> WindowJobs.lateness(jobs);
      case "sliding-distinct" -> WindowJobs.slidingDistinct(jobs);
      case "list-state" -> StateJobs.listState(jobs);
      case "map-timers" -> StateJobs.mapTimers(jobs);
      case "timers" -> StateJobs.timers(jobs);
      case "ttl" -> StateJobs.ttl(jobs);
      case "event-order" -> StateJobs.eventOrder(jobs);
      case "table" -> TableJobs.table(jobs);
      case "groups" -> TableJobs.groups(jobs);
      case "lookup" -> TableJobs.lookup(jobs);
      case "left-join" -> TableJobs.leftJoin(jobs);
      case "window-join" -> TableJobs.windowJoin(jobs);
      case "two-keys" -> StateJobs.twoKeys(jobs);
      case "statistics" -> Statistics.statistics(jobs);
      case "percentiles" -> Statistics.percentiles(jobs);
      case "approx-percentiles" -> Statistics.approxPercentiles(jobs);
      case "pattern" -> Patterns.climbs(jobs);
      case "latency" -> Latency.job(jobs, events, rate, warmUpEvents);
      default -> throw new IllegalArgumentException("unknown workload " + workload);
    };
  }

  private String run() throws Exception {
    Configuration configuration = configuration();
    StreamExecutionEnvironment env = new StreamExecutionEnvironment(configuration);
    if (sql == null) digests(new Workloads(env, events)).sinkTo(new ChecksumSink<Integer>(digest -> digest, digest -> 1));
    else if (nexmark != null) Sql.attachNexmark(env, nexmark, events);
    else Sql.attach(env, workload, sql, events);
    JobGraph job = env.getStreamGraph().getJobGraph();

    try (MiniCluster cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
        .setConfiguration(configuration)
        .setCommonBindAddress("127.0.0.1")
        .withRandomPorts()
        .setNumTaskManagers(1)
        .setNumSlotsPerTaskManager(parallelism)
        .build())) {
      cluster.start();
      cluster.executeJobBlocking(job);
      double seconds = (System.nanoTime() - StripedSource.FIRST_EVENT_NANOS.get()) / 1e9;
      long total = input == null ? events : StripedSource.LINES_READ.get();
      CheckpointStatsSnapshot stats =
          cluster.getArchivedExecutionGraph(job.getJobID()).get().getCheckpointStatsSnapshot();
      return String.format(Locale.ROOT,
          "{\"events\":%d,\"seconds\":%.3f,\"results\":%d,\"checksum\":%d,\"checkpoints\":%d,\"peakRssMb\":%d%s}",
          total, seconds, RESULTS.get(), Integer.toUnsignedLong(CHECKSUM.get()),
          stats == null ? 0 : stats.getCounts().getNumberOfCompletedCheckpoints(), peakRssMb(),
          workload.equals("latency") ? ",\"histogram\":" + Latency.HISTOGRAM : "");
    }
  }

  private static long peakRssMb() throws IOException {
    for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
      if (line.startsWith("VmHWM:")) return Long.parseLong(line.replaceAll("\\D", "")) / 1024;
    }
    throw new IOException("the kernel does not report peak RSS");
  }

  interface Digest<T> extends ToIntFunction<T>, Serializable {}

  /** The sign is -1 for a result that takes back an earlier one, and otherwise 1. */
  record ChecksumSink<T>(Digest<T> digest, Digest<T> sign) implements Sink<T> {
    @Override
    public SinkWriter<T> createWriter(WriterInitContext context) {
      return new SinkWriter<>() {
        private long results;
        private int checksum;

        @Override
        public void write(T result, Context ignored) {
          int count = sign.applyAsInt(result);
          results += count;
          checksum += count * digest.applyAsInt(result);
        }

        @Override
        public void flush(boolean endOfInput) {
          RESULTS.addAndGet(results);
          CHECKSUM.addAndGet(checksum);
          results = 0;
          checksum = 0;
        }

        @Override
        public void close() {}
      };
    }
  }
}

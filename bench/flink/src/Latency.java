import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** keyed-count at a fixed rate, as in bench/workloads/latency.ts. */
public final class Latency {
  private static final int BUCKETS = 1664;

  /** The buckets of bench/latency/histogram.ts. */
  static final AtomicLongArray HISTOGRAM = new AtomicLongArray(BUCKETS);

  public static final class DueBid extends Events.Bid {
    public long dueNanos;
    public int weight;
  }

  public static final class DueDigest {
    public int digest;
    public long dueNanos;
    public int weight;
  }

  static DataStream<Integer> job(Workloads jobs, int events, int rate, int warmUpEvents) {
    int readers = jobs.parallelism();
    return jobs.read(new StripedSource<>(new Paced(events, rate, warmUpEvents, readers)), DueBid.class)
        .keyBy(b -> b.bidder)
        .process(new RunningCount())
        .map(new Measure());
  }

  /** A block is what has come due. Reader s of P has events s, s + P, ..., and its first block has the number s. */
  private static final class Paced implements StripedSource.Blocks<DueBid> {
    private static final int BLOCK_EVENTS = 128;

    private final int events;
    private final double gapNanos;
    private final int warmUpEvents;
    private final int readers;
    private long next = -1;
    private long originNanos;
    private boolean hasCaughtUp;

    Paced(int events, int rate, int warmUpEvents, int readers) {
      this.events = events;
      this.gapNanos = 1e9 / rate;
      this.warmUpEvents = warmUpEvents;
      this.readers = readers;
    }

    @Override
    public boolean emit(long block, SourceOutput<DueBid> out) {
      if (next < 0) {
        next = block;
        originNanos = System.nanoTime();
      }
      // The source has a thread of its own, so this holds up no other operator.
      if (hasCaughtUp) LockSupport.parkNanos(1_000_000);
      long due = Math.min(events, (long) ((System.nanoTime() - originNanos) / gapNanos) + 1);
      for (int n = 0; n < BLOCK_EVENTS && next < due; n++, next += readers) {
        DueBid bid = Events.fill(new DueBid(), (int) next, 1_000_000, 1000);
        bid.dueNanos = originNanos + (long) (next * gapNanos);
        bid.weight = (warmUpEvents - 1 - (int) next) >>> 31;
        out.collect(bid, bid.ts);
      }
      hasCaughtUp = next >= due;
      return next < events;
    }
  }

  static final class RunningCount extends KeyedProcessFunction<Integer, DueBid, DueDigest> {
    private transient ValueState<Integer> state;

    @Override
    public void open(OpenContext context) {
      state = getRuntimeContext().getState(new ValueStateDescriptor<>("count", Types.INT));
    }

    @Override
    public void processElement(DueBid bid, Context context, Collector<DueDigest> out) throws Exception {
      DueDigest result = new DueDigest();
      result.digest = Workloads.count(bid, state);
      result.dueNanos = bid.dueNanos;
      result.weight = bid.weight;
      out.collect(result);
    }
  }

  /** Chained to the sink, which it calls directly. */
  static final class Measure extends RichMapFunction<DueDigest, Integer> {
    private final long[] counts = new long[BUCKETS];

    @Override
    public Integer map(DueDigest result) {
      int micros = (int) Math.max(0, Math.min(Integer.MAX_VALUE, (System.nanoTime() - result.dueNanos) / 1000));
      int shift = Math.max(0, 25 - Integer.numberOfLeadingZeros(micros));
      counts[shift * 64 + (micros >>> shift)] += result.weight;
      return result.digest;
    }

    @Override
    public void close() {
      for (int bucket = 0; bucket < BUCKETS; bucket++) HISTOGRAM.addAndGet(bucket, counts[bucket]);
    }
  }
}

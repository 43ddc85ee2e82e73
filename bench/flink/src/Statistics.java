import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** The workloads of bench/wide/changes.ts that are aggregates written by hand. */
public final class Statistics {
  private static final TumblingEventTimeWindows TUMBLING = TumblingEventTimeWindows.of(Workloads.WINDOW);
  private static final double LOG_RATIO = Math.log(1.01 / 0.99);

  static DataStream<Integer> statistics(Workloads jobs) {
    return Wide.partitionedBids(jobs, 10_000).map(Offer::of).keyBy(o -> o.bidder).window(TUMBLING)
        .aggregate(new Summarize(), new SummaryDigest());
  }

  static DataStream<Integer> percentiles(Workloads jobs) {
    return Wide.bids(jobs, 1000).keyBy(b -> b.bidder).window(TUMBLING).aggregate(new Gather(), new PricesDigest());
  }

  static DataStream<Integer> approxPercentiles(Workloads jobs) {
    return Wide.bids(jobs, 100).keyBy(b -> b.bidder).window(TUMBLING).aggregate(new Count(), new SketchDigest());
  }

  private static int coarse(double value) {
    return (int) Math.floor(value * Math.PI);
  }

  private static int percentilesDigest(int bidder, TimeWindow window, int size, IntToDoubleFunction valueAt) {
    int values = Events.hash(percentile(0.5, size, valueAt), percentile(0.95, size, valueAt), percentile(0.99, size, valueAt), 0);
    return Events.hash(bidder, (int) window.getStart(), 0, values);
  }

  private static int percentile(double fraction, int size, IntToDoubleFunction valueAt) {
    double place = fraction * (size - 1);
    double below = valueAt.applyAsDouble((int) place);
    return coarse(below + place % 1 * (valueAt.applyAsDouble((int) Math.ceil(place)) - below));
  }

  public static final class Offer {
    public int bidder;
    public int auction;
    public Integer price;
    public String channel;
    public long ts;

    static Offer of(Events.Bid bid) {
      Offer offer = new Offer();
      offer.bidder = bid.bidder;
      offer.auction = bid.auction;
      offer.price = bid.price % 10 == 0 ? null : bid.price;
      offer.channel = bid.auction % 8 == 0 ? null : bid.channel;
      offer.ts = bid.ts;
      return offer;
    }
  }

  /** No price is negative, so -1 stands for null. */
  public static final class Summary {
    public int count;
    public double mean;
    public double squares;
    public int opening = -1;
    public long openedAt = Long.MAX_VALUE;
    public String closing;
    public long closedAt;
    public Offer best;
    public int even = -1;
  }

  static final class Summarize implements AggregateFunction<Offer, Summary, Summary> {
    @Override public Summary createAccumulator() { return new Summary(); }
    @Override public Summary getResult(Summary summary) { return summary; }
    @Override public Summary merge(Summary a, Summary b) { throw new UnsupportedOperationException("only sessions merge"); }

    @Override
    public Summary add(Offer offer, Summary s) {
      if (offer.channel != null && offer.ts >= s.closedAt) {
        s.closing = offer.channel;
        s.closedAt = offer.ts;
      }
      if (offer.price == null) return s;
      int price = offer.price;
      double distance = price - s.mean;
      s.mean += distance / ++s.count;
      s.squares += distance * (price - s.mean);
      if (offer.ts < s.openedAt) {
        s.opening = price;
        s.openedAt = offer.ts;
      }
      if (s.best == null || price > s.best.price) s.best = offer;
      if (offer.auction % 2 == 0) s.even = Math.max(s.even, 0) + price;
      return s;
    }
  }

  static final class SummaryDigest implements WindowFunction<Summary, Integer, Integer, TimeWindow> {
    @Override
    public void apply(Integer bidder, TimeWindow window, Iterable<Summary> result, Collector<Integer> out) {
      Summary s = result.iterator().next();
      int picks = Events.hash(s.opening, s.closing == null ? -1 : Events.tag(s.closing), s.best == null ? -1 : s.best.auction, s.even);
      out.collect(Events.hash(bidder, (int) window.getStart(), s.count < 2 ? -1 : coarse(Math.sqrt(s.squares / (s.count - 1))), picks));
    }
  }

  public static final class Prices {
    public int size;
    public int[] values = new int[4];
  }

  static final class Gather extends WindowJobs.Accumulate<Prices> {
    @Override public Prices createAccumulator() { return new Prices(); }

    @Override
    public Prices add(Events.Bid bid, Prices prices) {
      if (prices.size == prices.values.length) prices.values = Arrays.copyOf(prices.values, prices.size * 2);
      prices.values[prices.size++] = bid.price;
      return prices;
    }
  }

  static final class PricesDigest implements WindowFunction<Prices, Integer, Integer, TimeWindow> {
    @Override
    public void apply(Integer bidder, TimeWindow window, Iterable<Prices> result, Collector<Integer> out) {
      Prices prices = result.iterator().next();
      Arrays.sort(prices.values, 0, prices.size);
      out.collect(percentilesDigest(bidder, window, prices.size, place -> prices.values[place]));
    }
  }

  /** A DDSketch of positive values, with a count for each bucket from the lowest to the highest. */
  public static final class Sketch {
    public int size;
    public int lowest;
    public int[] counts = new int[0];

    double valueAt(int place) {
      int at = 0;
      for (int passed = counts[0]; passed <= place; passed += counts[at]) at++;
      return 0.99 * Math.exp((lowest + at) * LOG_RATIO);
    }
  }

  static final class Count extends WindowJobs.Accumulate<Sketch> {
    @Override public Sketch createAccumulator() { return new Sketch(); }

    @Override
    public Sketch add(Events.Bid bid, Sketch sketch) {
      int bucket = (int) Math.ceil(Math.log(bid.price) / LOG_RATIO);
      if (sketch.size++ == 0) sketch.lowest = bucket;
      if (bucket < sketch.lowest || bucket >= sketch.lowest + sketch.counts.length) {
        int lowest = Math.min(bucket, sketch.lowest);
        int[] counts = new int[Math.max(bucket + 1, sketch.lowest + sketch.counts.length) - lowest];
        System.arraycopy(sketch.counts, 0, counts, sketch.lowest - lowest, sketch.counts.length);
        sketch.lowest = lowest;
        sketch.counts = counts;
      }
      sketch.counts[bucket - sketch.lowest]++;
      return sketch;
    }
  }

  static final class SketchDigest implements WindowFunction<Sketch, Integer, Integer, TimeWindow> {
    @Override
    public void apply(Integer bidder, TimeWindow window, Iterable<Sketch> result, Collector<Integer> out) {
      Sketch sketch = result.iterator().next();
      out.collect(percentilesDigest(bidder, window, sketch.size, sketch::valueAt));
    }
  }
}

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.WindowedStream;
import org.apache.flink.streaming.api.functions.windowing.ProcessWindowFunction;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.triggers.Trigger;
import org.apache.flink.streaming.api.windowing.triggers.TriggerResult;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** The wide workloads that have a window. */
public final class WindowJobs {
  private static final TumblingEventTimeWindows TUMBLING = TumblingEventTimeWindows.of(Workloads.WINDOW);

  static DataStream<Integer> chain(Workloads jobs) {
    return Wide.sales(jobs)
        .keyBy(s -> s.bidder)
        .window(TUMBLING)
        .aggregate(new Workloads.Count<Wide.Sale>(), new Workloads.CountDigest());
  }

  static DataStream<Integer> windowReduce(Workloads jobs) {
    return Wide.sales(jobs)
        .keyBy(s -> Tuple2.of(s.region, s.channel), Types.<Tuple2<Integer, String>>TUPLE(Types.INT, Types.STRING))
        .window(TUMBLING)
        .reduce((a, b) -> Wide.Sale.of(Math.max(a.bidder, b.bidder), a.region, a.channel, a.cents + b.cents), new SaleDigest());
  }

  static DataStream<Integer> windowProcess(Workloads jobs) {
    return byBidder(jobs).process(new Median());
  }

  static DataStream<Integer> windowFold(Workloads jobs) {
    return byBidder(jobs).aggregate(new AddMoments(), new SpreadDigest());
  }

  static DataStream<Integer> windowTop(Workloads jobs) {
    return byBidder(jobs).aggregate(new Top(), new TopDigest());
  }

  static DataStream<Integer> slidingTop(Workloads jobs) {
    return byAuction(jobs).aggregate(new Top(), new TopDigest());
  }

  static DataStream<Integer> early(Workloads jobs) {
    return Wide.bids(jobs, 10_000)
        .keyBy(b -> b.bidder)
        .window(TumblingEventTimeWindows.of(Shape.span(60_000)))
        .trigger(new Firings(Shape.spanMs(5000), 0))
        .aggregate(new AddTotals(), new FinalDigest(0));
  }

  static DataStream<Integer> lateness(Workloads jobs) {
    return jobs.bids(Wide::delayedBid)
        .keyBy(b -> b.bidder)
        .window(TUMBLING)
        .allowedLateness(Duration.ofSeconds(5))
        .trigger(new Firings(Shape.spanMs(10_000), 5000))
        .aggregate(new AddTotals(), new FinalDigest(5000));
  }

  static DataStream<Integer> slidingDistinct(Workloads jobs) {
    return byAuction(jobs).aggregate(new Bidders(), new Workloads.CountDigest(), Types.SET(Types.INT), Types.INT);
  }

  private static WindowedStream<Events.Bid, Integer, TimeWindow> byBidder(Workloads jobs) {
    return Wide.bids(jobs, 10_000).keyBy(b -> b.bidder).window(TUMBLING);
  }

  private static WindowedStream<Events.Bid, Integer, TimeWindow> byAuction(Workloads jobs) {
    return jobs.bids(Events::auctionBid)
        .keyBy(b -> b.auction)
        .window(SlidingEventTimeWindows.of(Workloads.WINDOW, Workloads.SLIDE));
  }

  static final class SaleDigest implements WindowFunction<Wide.Sale, Integer, Tuple2<Integer, String>, TimeWindow> {
    @Override
    public void apply(Tuple2<Integer, String> key, TimeWindow window, Iterable<Wide.Sale> input, Collector<Integer> out) {
      Wide.Sale s = input.iterator().next();
      out.collect(Events.hash(s.region, s.channel.hashCode(), (int) window.getStart(), Events.hash(s.bidder, s.cents, 0, 0)));
    }
  }

  static final class Median extends ProcessWindowFunction<Events.Bid, Integer, Integer, TimeWindow> {
    @Override
    public void process(Integer bidder, Context context, Iterable<Events.Bid> bids, Collector<Integer> out) {
      List<Integer> prices = new ArrayList<>();
      for (Events.Bid bid : bids) prices.add(bid.price);
      prices.sort(null);
      out.collect(Events.hash(bidder, (int) context.window().getStart(), prices.size(), prices.get(prices.size() / 2)));
    }
  }

  /** An aggregate of bids whose result is its accumulator. */
  abstract static class Accumulate<A> implements AggregateFunction<Events.Bid, A, A> {
    @Override public A getResult(A accumulator) { return accumulator; }
    @Override public A merge(A a, A b) { throw new UnsupportedOperationException("only sessions merge"); }
  }

  public static final class Moments {
    public int count;
    public long sum;
    public long squares;
  }

  static final class AddMoments extends Accumulate<Moments> {
    @Override public Moments createAccumulator() { return new Moments(); }

    @Override
    public Moments add(Events.Bid bid, Moments moments) {
      moments.count++;
      moments.sum += bid.price;
      moments.squares += bid.price * bid.price;
      return moments;
    }
  }

  static final class SpreadDigest implements WindowFunction<Moments, Integer, Integer, TimeWindow> {
    @Override
    public void apply(Integer bidder, TimeWindow window, Iterable<Moments> input, Collector<Integer> out) {
      Moments m = input.iterator().next();
      out.collect(Events.hash(bidder, (int) window.getStart(), (int) (m.count * m.squares - m.sum * m.sum), 0));
    }
  }

  /** The three highest bids, in falling order and followed by nulls. */
  static final class Top extends Accumulate<Events.Bid[]> {
    @Override public Events.Bid[] createAccumulator() { return new Events.Bid[3]; }

    @Override
    public Events.Bid[] add(Events.Bid bid, Events.Bid[] top) {
      for (int at = top.length - 1; at >= 0 && (top[at] == null || top[at].price < bid.price); at--) {
        if (at + 1 < top.length) top[at + 1] = top[at];
        top[at] = bid;
      }
      return top;
    }
  }

  static final class TopDigest implements WindowFunction<Events.Bid[], Integer, Integer, TimeWindow> {
    @Override
    public void apply(Integer key, TimeWindow window, Iterable<Events.Bid[]> input, Collector<Integer> out) {
      int digest = Events.hash(key, (int) window.getStart(), 0, 0);
      for (Events.Bid bid : input.iterator().next()) if (bid != null) digest = Events.hash(digest, bid.price, 0, 0);
      out.collect(digest);
    }
  }

  static final class Bidders implements AggregateFunction<Events.Bid, Set<Integer>, Integer> {
    @Override public Set<Integer> createAccumulator() { return new HashSet<>(); }
    @Override public Set<Integer> add(Events.Bid bid, Set<Integer> bidders) { bidders.add(bid.bidder); return bidders; }
    @Override public Set<Integer> merge(Set<Integer> a, Set<Integer> b) { a.addAll(b); return a; }
    @Override public Integer getResult(Set<Integer> bidders) { return bidders.size(); }
  }

  static final class AddTotals extends Accumulate<Tuple2<Integer, Integer>> {
    @Override public Tuple2<Integer, Integer> createAccumulator() { return Tuple2.of(0, 0); }
    @Override public Tuple2<Integer, Integer> add(Events.Bid bid, Tuple2<Integer, Integer> t) { return Tuple2.of(t.f0 + 1, t.f1 + bid.price); }
  }

  /**
   * Fires at the end of each interval that had a record, for each late record, and exactly once when the window is
   * discarded. Flink's own triggers have no such final firing, and it is the only one that timing does not change.
   */
  static final class Firings extends Trigger<Object, TimeWindow> {
    private final long everyMs;
    private final long latenessMs;

    Firings(long everyMs, long latenessMs) {
      this.everyMs = everyMs;
      this.latenessMs = latenessMs;
    }

    @Override
    public TriggerResult onElement(Object record, long time, TimeWindow window, TriggerContext context) {
      if (context.getCurrentWatermark() >= window.maxTimestamp()) return TriggerResult.FIRE;
      context.registerEventTimeTimer(time - time % everyMs + everyMs - 1);
      return TriggerResult.CONTINUE;
    }

    /** The window operator sets the timer at which it discards the window. */
    @Override
    public TriggerResult onEventTime(long time, TimeWindow window, TriggerContext context) {
      long discardAt = window.maxTimestamp() + latenessMs;
      return time == discardAt || context.getCurrentWatermark() < discardAt ? TriggerResult.FIRE : TriggerResult.CONTINUE;
    }

    @Override public TriggerResult onProcessingTime(long time, TimeWindow window, TriggerContext context) { return TriggerResult.CONTINUE; }
    @Override public void clear(TimeWindow window, TriggerContext context) {}
  }

  static final class FinalDigest extends ProcessWindowFunction<Tuple2<Integer, Integer>, Integer, Integer, TimeWindow> {
    private final long latenessMs;

    FinalDigest(long latenessMs) {
      this.latenessMs = latenessMs;
    }

    @Override
    public void process(Integer bidder, Context context, Iterable<Tuple2<Integer, Integer>> input, Collector<Integer> out) {
      if (context.currentWatermark() < context.window().maxTimestamp() + latenessMs) return;
      Tuple2<Integer, Integer> totals = input.iterator().next();
      out.collect(Events.hash(bidder, (int) context.window().getStart(), totals.f0, totals.f1));
    }
  }
}

import java.time.Duration;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.ProcessJoinFunction;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** The jobs of README.md. Each yields one digest per result. */
public final class Workloads {
  static final Duration WINDOW = Shape.span(10_000);
  static final Duration SLIDE = Shape.span(2000);

  private final StreamExecutionEnvironment env;
  final int events;

  Workloads(StreamExecutionEnvironment env, int events) {
    this.env = env;
    this.events = events;
  }

  int parallelism() {
    return env.getParallelism();
  }

  DataStream<Integer> keyedCount() {
    return Wide.bids(this, 1_000_000).keyBy(b -> b.bidder).process(new RunningCount());
  }

  DataStream<Integer> tumbling() {
    return Wide.bids(this, 10_000)
        .keyBy(b -> b.bidder)
        .window(TumblingEventTimeWindows.of(WINDOW))
        .aggregate(new BidTotals(), new TotalsDigest<Integer>());
  }

  DataStream<Integer> sliding() {
    return bids(Events::auctionBid)
        .keyBy(b -> b.auction)
        .window(SlidingEventTimeWindows.of(WINDOW, SLIDE))
        .aggregate(new Count<Events.Bid>(), new CountDigest());
  }

  DataStream<Integer> session() {
    return Wide.bids(this, 50_000)
        .keyBy(b -> b.bidder)
        .window(EventTimeSessionWindows.withGap(WINDOW))
        .aggregate(new Count<Events.Bid>(), new CountDigest());
  }

  DataStream<Integer> monthlyUv() {
    return bids(Events::monthlyBid)
        .keyBy(b -> b.bidder)
        .process(new FirstVisitOfMonth())
        .keyBy(month -> month)
        .window(TumblingEventTimeWindows.of(Duration.ofMillis(Events.MONTH)))
        .aggregate(new Count<Integer>(), new CountDigest());
  }

  DataStream<Integer> intervalJoin() {
    return transfers(0)
        .keyBy(t -> t.order)
        .intervalJoin(transfers(1).keyBy(t -> t.order))
        .between(Duration.ZERO, Shape.span(3000))
        .process(new PairDigest());
  }

  DataStream<Integer> jsonl(String path) {
    return read(StripedSource.jsonLines(path), Events.View.class)
        .keyBy(v -> v.user)
        .window(TumblingEventTimeWindows.of(WINDOW))
        .aggregate(new ViewTotals(), new TotalsDigest<String>());
  }

  DataStream<Integer> bigState() {
    return bids(Events::bigStateBid).keyBy(b -> b.bidder).process(new UpdateProfile());
  }

  DataStream<Integer> zipf() {
    return bids(Events::zipfBid).keyBy(b -> b.bidder).process(new RunningCount());
  }

  <T> DataStream<T> generated(StripedSource.Generator<T> generator, StripedSource.Clock<T> clock, Class<T> type) {
    return read(StripedSource.generated(0, 1, events, generator, clock), type);
  }

  DataStream<Events.Bid> bids(StripedSource.Generator<Events.Bid> generator) {
    return generated(generator, b -> b.ts, Events.Bid.class);
  }

  DataStream<Events.Transfer> transfers(int parity) {
    return read(
        StripedSource.generated(parity, 2, events, Events::transfer, t -> t.ts),
        Events.Transfer.class);
  }

  <T> DataStream<T> read(StripedSource<T> source, Class<T> type) {
    return env.fromSource(
        source,
        WatermarkStrategy.forBoundedOutOfOrderness(Duration.ofMillis(Events.DISORDER)),
        type.getSimpleName(),
        TypeInformation.of(type));
  }

  static final class RunningCount extends WithValue<Integer, Events.Bid, Integer, Integer> {
    RunningCount() { super(Integer.class); }

    @Override
    public void processElement(Events.Bid bid, Context context, Collector<Integer> out) throws Exception {
      out.collect(count(bid, state));
    }
  }

  /** Counts a bid, and gives its digest. */
  static int count(Events.Bid bid, ValueState<Integer> state) throws Exception {
    Integer before = state.value();
    int count = before == null ? 1 : before + 1;
    state.update(count);
    return Events.hash(bid.bidder, count, 0, 0) + Wide.bidDigest(bid);
  }

  static final class FirstVisitOfMonth extends WithValue<Integer, Events.Bid, Integer, Integer> {
    FirstVisitOfMonth() { super(Integer.class); }

    @Override
    public void processElement(Events.Bid bid, Context context, Collector<Integer> out) throws Exception {
      int month = (int) ((bid.ts - Events.BASE) / Events.MONTH);
      Integer stored = state.value();
      int seen = stored == null ? 0 : stored;
      if ((seen & (1 << month)) != 0) return;
      state.update(seen | (1 << month));
      out.collect(month);
    }
  }

  public static final class Profile {
    public int count;
    public int spent;
    public byte[] blob;
  }

  static final class UpdateProfile extends WithValue<Integer, Events.Bid, Integer, Profile> {
    UpdateProfile() { super(Profile.class); }

    @Override
    public void processElement(Events.Bid bid, Context context, Collector<Integer> out) throws Exception {
      Profile profile = state.value();
      if (profile == null) {
        profile = new Profile();
        profile.blob = Events.blob(bid.bidder);
      }
      int before = profile.spent;
      profile.count++;
      profile.spent += bid.price;
      state.update(profile);
      out.collect(Events.hash(bid.bidder, profile.count, 0, 0)
          + Events.hash(bid.bidder, bid.price, profile.blob[bid.price % Events.BLOB_BYTES], Events.tag(bid.channel))
          + Events.mix(profile.spent) - Events.mix(before));
    }
  }

  static final class PairDigest extends ProcessJoinFunction<Events.Transfer, Events.Transfer, Integer> {
    @Override
    public void processElement(Events.Transfer order, Events.Transfer payment, Context context, Collector<Integer> out) {
      out.collect(Events.hash(order.order, order.amount - payment.amount, (int) (payment.ts - order.ts),
          Events.tag(order.channel) - Events.tag(payment.channel)));
    }
  }

  static final class Count<T> implements AggregateFunction<T, Integer, Integer> {
    @Override public Integer createAccumulator() { return 0; }
    @Override public Integer add(T event, Integer count) { return count + 1; }
    @Override public Integer merge(Integer a, Integer b) { return a + b; }
    @Override public Integer getResult(Integer count) { return count; }
  }

  static final class CountDigest implements WindowFunction<Integer, Integer, Integer, TimeWindow> {
    @Override
    public void apply(Integer key, TimeWindow window, Iterable<Integer> count, Collector<Integer> out) {
      out.collect(Events.hash(key, (int) window.getStart(), (int) window.getEnd(), count.iterator().next()));
    }
  }

  public static final class Totals {
    public int count;
    public int sum;
    public int max;
    public int tags;

    Totals add(int value, String text) {
      count++;
      sum += value;
      max = Math.max(max, value);
      tags += Events.tag(text);
      return this;
    }
  }

  abstract static class TotalsAggregate<T> implements AggregateFunction<T, Totals, Totals> {
    @Override public Totals createAccumulator() { return new Totals(); }
    @Override public Totals getResult(Totals totals) { return totals; }
    @Override public Totals merge(Totals a, Totals b) { throw new UnsupportedOperationException("tumbling windows never merge"); }
  }

  static final class BidTotals extends TotalsAggregate<Events.Bid> {
    @Override public Totals add(Events.Bid bid, Totals totals) { return totals.add(bid.price, bid.channel); }
  }

  static final class ViewTotals extends TotalsAggregate<Events.View> {
    @Override public Totals add(Events.View view, Totals totals) { return totals.add(view.status == 200 ? view.bytes : 0, view.url); }
  }

  /** hashCode() of an Integer is its value, and of a String is textHash in bench/events.ts. */
  static final class TotalsDigest<K> implements WindowFunction<Totals, Integer, K, TimeWindow> {
    @Override
    public void apply(K key, TimeWindow window, Iterable<Totals> input, Collector<Integer> out) {
      Totals t = input.iterator().next();
      out.collect(Events.hash(key.hashCode(), (int) window.getStart(), t.count, Events.hash(t.sum, t.max, t.tags, 0)));
    }
  }
}

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** The wide workloads that are a keyed process function. */
public final class StateJobs {
  private static final int RECENT_BIDS = 5;
  private static final long HOLD_MS = Shape.spanMs(30_000);
  private static final long QUIET_MS = Shape.spanMs(30_000);
  private static final long TTL_MS = Shape.spanMs(60_000);

  static DataStream<Integer> listState(Workloads jobs) {
    return Wide.partitionedBids(jobs, 100_000).keyBy(b -> b.bidder).process(new Recent());
  }

  static DataStream<Integer> mapTimers(Workloads jobs) {
    return Wide.bids(jobs, 100_000).keyBy(b -> b.bidder).process(new Holds());
  }

  static DataStream<Integer> timers(Workloads jobs) {
    return jobs.bids(Wide::passingBid).keyBy(b -> b.bidder).process(new Inactivity());
  }

  static DataStream<Integer> ttl(Workloads jobs) {
    return jobs.generated(Wide::passingView, v -> v.ts, Events.View.class).keyBy(v -> v.user).process(new FirstSeen());
  }

  static DataStream<Integer> eventOrder(Workloads jobs) {
    return Wide.bids(jobs, 100_000).keyBy(b -> b.bidder).process(new Gaps());
  }

  static DataStream<Integer> twoKeys(Workloads jobs) {
    return Wide.bids(jobs, 10_000)
        .keyBy(b -> Tuple2.of(b.bidder, b.channel), Types.<Tuple2<Integer, String>>TUPLE(Types.INT, Types.STRING))
        .process(new Spend());
  }

  public static final class Activity {
    public int count;
    public long last;
  }

  public static final class Spending {
    public int count;
    public int spent;
    public int highest;
  }

  static final class Recent extends KeyedProcessFunction<Integer, Events.Bid, Integer> {
    private transient ListState<Events.Bid> recent;

    @Override
    public void open(OpenContext context) {
      recent = getRuntimeContext().getListState(new ListStateDescriptor<>("recent", Events.Bid.class));
    }

    @Override
    public void processElement(Events.Bid bid, Context context, Collector<Integer> out) throws Exception {
      List<Events.Bid> bids = new ArrayList<>(RECENT_BIDS + 1);
      recent.get().forEach(bids::add);
      bids.add(bid);
      if (bids.size() > RECENT_BIDS) bids.remove(0);
      recent.update(bids);
      int digest = bid.bidder;
      for (Events.Bid one : bids) digest = Events.hash(digest, one.auction, one.price, 0);
      out.collect(digest);
    }
  }

  static final class Holds extends KeyedProcessFunction<Integer, Events.Bid, Integer> {
    private transient MapState<Long, Integer> holds;

    @Override
    public void open(OpenContext context) {
      holds = getRuntimeContext().getMapState(new MapStateDescriptor<>("holds", Types.LONG, Types.INT));
    }

    @Override
    public void processElement(Events.Bid bid, Context context, Collector<Integer> out) throws Exception {
      long until = bid.ts + HOLD_MS;
      Integer held = holds.get(until);
      holds.put(until, held == null ? bid.price : held + bid.price);
      context.timerService().registerEventTimeTimer(until);
    }

    @Override
    public void onTimer(long at, OnTimerContext context, Collector<Integer> out) throws Exception {
      out.collect(Events.hash(context.getCurrentKey(), (int) at, holds.get(at), 0));
      holds.remove(at);
    }
  }

  static final class Inactivity extends WithValue<Integer, Events.Bid, Integer, Activity> {
    Inactivity() { super(Activity.class); }

    @Override
    public void processElement(Events.Bid bid, Context context, Collector<Integer> out) throws Exception {
      Activity seen = state.value();
      if (seen == null) seen = new Activity();
      if (bid.ts > seen.last) {
        if (seen.count > 0) context.timerService().deleteEventTimeTimer(seen.last + QUIET_MS);
        context.timerService().registerEventTimeTimer(bid.ts + QUIET_MS);
        seen.last = bid.ts;
      }
      seen.count++;
      state.update(seen);
    }

    @Override
    public void onTimer(long at, OnTimerContext context, Collector<Integer> out) throws Exception {
      out.collect(Events.hash(context.getCurrentKey(), (int) at, state.value().count, 0));
      state.clear();
    }
  }

  /** Flink's own TTL follows processing time only, so a timer clears the state. */
  static final class FirstSeen extends WithValue<String, Events.View, Integer, Boolean> {
    FirstSeen() { super(Boolean.class); }

    @Override
    public void processElement(Events.View view, Context context, Collector<Integer> out) throws Exception {
      if (state.value() != null) return;
      state.update(true);
      context.timerService().registerEventTimeTimer(view.ts + TTL_MS);
      out.collect(Events.hash(view.user.hashCode(), 0, 0, 0));
    }

    @Override
    public void onTimer(long at, OnTimerContext context, Collector<Integer> out) throws Exception {
      state.clear();
    }
  }

  /** Bids wait under their time, until its timer fires. */
  static final class Gaps extends KeyedProcessFunction<Integer, Events.Bid, Integer> {
    private transient MapState<Long, List<Events.Bid>> waiting;
    private transient ValueState<Activity> activity;

    @Override
    public void open(OpenContext context) {
      waiting = getRuntimeContext().getMapState(new MapStateDescriptor<>("waiting", Types.LONG, Types.LIST(Types.POJO(Events.Bid.class))));
      activity = getRuntimeContext().getState(new ValueStateDescriptor<>("activity", Activity.class));
    }

    @Override
    public void processElement(Events.Bid bid, Context context, Collector<Integer> out) throws Exception {
      List<Events.Bid> bids = waiting.get(bid.ts);
      if (bids == null) bids = new ArrayList<>(1);
      bids.add(bid);
      waiting.put(bid.ts, bids);
      context.timerService().registerEventTimeTimer(bid.ts);
    }

    @Override
    public void onTimer(long at, OnTimerContext context, Collector<Integer> out) throws Exception {
      Activity seen = activity.value();
      if (seen == null) seen = new Activity();
      for (Events.Bid bid : waiting.get(at)) {
        int gapMs = seen.count++ == 0 ? 0 : (int) (at - seen.last);
        seen.last = at;
        out.collect(Events.hash(bid.bidder, seen.count, 0, 0) + Wide.bidDigest(bid) + Events.hash(bid.bidder, seen.count, gapMs, 0));
      }
      activity.update(seen);
      waiting.remove(at);
    }
  }

  static final class Spend extends WithValue<Tuple2<Integer, String>, Events.Bid, Integer, Spending> {
    Spend() { super(Spending.class); }

    @Override
    public void processElement(Events.Bid bid, Context context, Collector<Integer> out) throws Exception {
      Spending s = state.value();
      if (s == null) s = new Spending();
      int key = Events.hash(bid.bidder, bid.channel.hashCode(), 0, 0);
      int before = Events.hash(key, s.count, s.spent, s.highest);
      s.count++;
      s.spent += bid.price;
      s.highest = Math.max(s.highest, bid.price);
      state.update(s);
      out.collect(Events.hash(key, s.count, s.spent, s.highest) - before);
    }
  }
}

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.co.KeyedCoProcessFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.util.Collector;

/** The wide workloads that have a table or a join. The DataStream API has only the window join built in. */
public final class TableJobs {
  private static final long JOIN_TTL_MS = Shape.spanMs(3000);

  static DataStream<Integer> table(Workloads jobs) {
    return Wide.partitionedBids(jobs, 1_000_000).keyBy(b -> b.bidder).process(new Changes());
  }

  static DataStream<Integer> groups(Workloads jobs) {
    return Wide.partitionedBids(jobs, 100_000)
        .keyBy(b -> b.bidder)
        .process(new Retractions())
        .keyBy(change -> change.auction)
        .process(new Groups());
  }

  static DataStream<Integer> lookup(Workloads jobs) {
    int most = Shape.keys(100_000);
    int rows = Math.min(most, (jobs.events - 1) / (most > 100_000 ? 2 : 10) + 1);
    var accounts = StripedSource.<Wide.Account>generated(0, 1, rows, Wide::account, a -> Events.BASE);
    var bids = StripedSource.<Events.Bid>generated(0, 1, jobs.events - rows, i -> Events.bid(i, rows), b -> b.ts);
    return jobs.read(accounts, Wide.Account.class)
        .connect(jobs.read(bids, Events.Bid.class))
        .keyBy(a -> a.bidder, b -> b.bidder)
        .process(new Enrich());
  }

  static DataStream<Integer> leftJoin(Workloads jobs) {
    return jobs.transfers(0).connect(jobs.transfers(1)).keyBy(t -> t.order, t -> t.order).process(new LeftJoin());
  }

  static DataStream<Integer> windowJoin(Workloads jobs) {
    return jobs.transfers(0)
        .join(jobs.transfers(1))
        .where(t -> t.order)
        .equalTo(t -> t.order)
        .window(TumblingEventTimeWindows.of(Workloads.WINDOW))
        .apply((order, payment) -> Wide.pairDigest(order, payment));
  }

  static final class Changes extends WithValue<Integer, Events.Bid, Integer, Events.Bid> {
    Changes() { super(Events.Bid.class); }

    @Override
    public void processElement(Events.Bid bid, Context context, Collector<Integer> out) throws Exception {
      Events.Bid before = state.value();
      state.update(bid);
      out.collect(Events.hash(before == null ? 0 : Wide.bidDigest(before), Wide.bidDigest(bid), 0, 0));
    }
  }

  /** An auction's totals, or a change to them. */
  public static final class Group {
    public int auction;
    public int bids;
    public int total;

    static Group of(int auction, int bids, int total) {
      Group group = new Group();
      group.auction = auction;
      group.bids = bids;
      group.total = total;
      return group;
    }

    int digest() {
      return Events.hash(auction, bids, total, 0);
    }
  }

  static final class Retractions extends WithValue<Integer, Events.Bid, Group, Events.Bid> {
    Retractions() { super(Events.Bid.class); }

    @Override
    public void processElement(Events.Bid bid, Context context, Collector<Group> out) throws Exception {
      Events.Bid before = state.value();
      state.update(bid);
      if (before != null && before.auction == bid.auction) {
        out.collect(Group.of(bid.auction, 0, bid.price - before.price));
        return;
      }
      if (before != null) out.collect(Group.of(before.auction, -1, -before.price));
      out.collect(Group.of(bid.auction, 1, bid.price));
    }
  }

  static final class Groups extends WithValue<Integer, Group, Integer, Group> {
    Groups() { super(Group.class); }

    @Override
    public void processElement(Group change, Context context, Collector<Integer> out) throws Exception {
      Group group = state.value();
      if (group == null) group = Group.of(change.auction, 0, 0);
      int before = group.digest();
      group.bids += change.bids;
      group.total += change.total;
      if (group.bids == 0) state.clear();
      else state.update(group);
      out.collect(group.digest() - before);
    }
  }

  /** Flink cannot read one source before another, so a bid waits until its account has come. */
  static final class Enrich extends KeyedCoProcessFunction<Integer, Wide.Account, Events.Bid, Integer> {
    private transient ValueState<Wide.Account> row;
    private transient ListState<Events.Bid> waiting;

    @Override
    public void open(OpenContext context) {
      row = getRuntimeContext().getState(new ValueStateDescriptor<>("row", Wide.Account.class));
      waiting = getRuntimeContext().getListState(new ListStateDescriptor<>("waiting", Events.Bid.class));
    }

    @Override
    public void processElement1(Wide.Account account, Context context, Collector<Integer> out) throws Exception {
      row.update(account);
      for (Events.Bid bid : waiting.get()) out.collect(Wide.accountDigest(bid, account));
      waiting.clear();
    }

    @Override
    public void processElement2(Events.Bid bid, Context context, Collector<Integer> out) throws Exception {
      Wide.Account account = row.value();
      if (account == null) waiting.add(bid);
      else out.collect(Wide.accountDigest(bid, account));
    }
  }

  /** A key has one order, and any number of payments. */
  static final class LeftJoin extends KeyedCoProcessFunction<Integer, Events.Transfer, Events.Transfer, Integer> {
    private transient ValueState<Events.Transfer> placed;
    private transient ValueState<Boolean> paid;
    private transient ListState<Events.Transfer> payments;

    @Override
    public void open(OpenContext context) {
      placed = getRuntimeContext().getState(new ValueStateDescriptor<>("placed", Events.Transfer.class));
      paid = getRuntimeContext().getState(new ValueStateDescriptor<>("paid", Types.BOOLEAN));
      payments = getRuntimeContext().getListState(new ListStateDescriptor<>("payments", Events.Transfer.class));
    }

    @Override
    public void processElement1(Events.Transfer order, Context context, Collector<Integer> out) throws Exception {
      placed.update(order);
      for (Events.Transfer payment : payments.get()) pair(order, payment, out);
      context.timerService().registerEventTimeTimer(order.ts + JOIN_TTL_MS);
    }

    @Override
    public void processElement2(Events.Transfer payment, Context context, Collector<Integer> out) throws Exception {
      Events.Transfer order = placed.value();
      if (order != null) {
        pair(order, payment, out);
        return;
      }
      payments.add(payment);
      context.timerService().registerEventTimeTimer(payment.ts + JOIN_TTL_MS);
    }

    @Override
    public void onTimer(long at, OnTimerContext context, Collector<Integer> out) throws Exception {
      List<Events.Transfer> kept = new ArrayList<>();
      for (Events.Transfer payment : payments.get()) if (payment.ts + JOIN_TTL_MS > at) kept.add(payment);
      payments.update(kept);
      Events.Transfer order = placed.value();
      if (order == null || order.ts + JOIN_TTL_MS > at) return;
      if (paid.value() == null) out.collect(Wide.pairDigest(order, null));
      placed.clear();
      paid.clear();
    }

    private void pair(Events.Transfer order, Events.Transfer payment, Collector<Integer> out) throws Exception {
      if (Math.abs(payment.ts - order.ts) >= JOIN_TTL_MS) return;
      paid.update(true);
      out.collect(Wide.pairDigest(order, payment));
    }
  }
}

import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.util.Collector;

/** The string-keys and nested jobs. */
public final class Guards {
  static DataStream<Integer> stringKeys(Workloads jobs) {
    return jobs.generated(i -> Events.view(i, 200_000), v -> v.ts, Events.View.class)
        .keyBy(v -> v.user)
        .process(new UpdateVisitor());
  }

  static DataStream<Integer> nested(Workloads jobs) {
    return jobs.generated(Orders::order, o -> o.ts, Orders.Order.class)
        .keyBy(o -> o.customer)
        .process(new CountOrders());
  }

  /** As in bench/visits.ts. */
  public static final class Visitor {
    public int views;
    public int errors;
    public int bytes;
    public long lastSeen;
    public String lastUrl = "/";

    int digest() {
      return Events.hash(errors, bytes, (int) lastSeen, Events.tag(lastUrl));
    }
  }

  static final class UpdateVisitor extends WithValue<String, Events.View, Integer, Visitor> {
    UpdateVisitor() { super(Visitor.class); }

    @Override
    public void processElement(Events.View view, Context context, Collector<Integer> out) throws Exception {
      Visitor visitor = state.value();
      if (visitor == null) visitor = new Visitor();
      int before = visitor.digest();
      visitor.views++;
      if (view.status != 200) visitor.errors++;
      visitor.bytes += view.bytes;
      if (view.ts > visitor.lastSeen || (view.ts == visitor.lastSeen && view.url.compareTo(visitor.lastUrl) > 0)) {
        visitor.lastSeen = view.ts;
        visitor.lastUrl = view.url;
      }
      state.update(visitor);
      out.collect(Events.hash(view.user.hashCode(), visitor.views, 0, 0) + visitor.digest() - before);
    }
  }

  static final class CountOrders extends WithValue<Integer, Orders.Order, Integer, Integer> {
    CountOrders() { super(Integer.class); }

    @Override
    public void processElement(Orders.Order order, Context context, Collector<Integer> out) throws Exception {
      Integer before = state.value();
      int count = before == null ? 1 : before + 1;
      state.update(count);
      out.collect(Orders.digest(order, count));
    }
  }
}

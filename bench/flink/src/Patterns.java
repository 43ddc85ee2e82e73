import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.functions.PatternProcessFunction;
import org.apache.flink.cep.functions.TimedOutPartialMatchHandler;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.IterativeCondition;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;

/** The workload that runs on FlinkCEP. */
public final class Patterns {
  private static final int OPENING_PRICE = 1000;
  private static final int CLOSING_PRICE = 8000;
  private static final OutputTag<Integer> TIMEOUTS = new OutputTag<>("timeouts", Types.INT);

  static DataStream<Integer> climbs(Workloads jobs) {
    Pattern<Events.Bid, ?> pattern = Pattern.<Events.Bid>begin("opening")
        .where(SimpleCondition.of(bid -> bid.price <= OPENING_PRICE))
        .followedBy("raises")
        .where(new IsRaise())
        .times(2)
        .followedBy("closing")
        .where(SimpleCondition.of(bid -> bid.price > CLOSING_PRICE))
        .within(Shape.span(10_000));
    SingleOutputStreamOperator<Integer> matches =
        CEP.pattern(Wide.partitionedBids(jobs, 10_000).keyBy(b -> b.bidder), pattern).process(new Digest());
    return matches.union(matches.getSideOutput(TIMEOUTS));
  }

  static final class IsRaise extends IterativeCondition<Events.Bid> {
    @Override
    public boolean filter(Events.Bid bid, Context<Events.Bid> context) throws Exception {
      Events.Bid last = null;
      for (Events.Bid raise : context.getEventsForPattern("raises")) last = raise;
      if (last == null) last = context.getEventsForPattern("opening").iterator().next();
      return bid.price > last.price;
    }
  }

  static final class Digest extends PatternProcessFunction<Events.Bid, Integer>
      implements TimedOutPartialMatchHandler<Events.Bid> {
    @Override
    public void processMatch(Map<String, List<Events.Bid>> match, Context context, Collector<Integer> out) {
      out.collect(digest(match));
    }

    @Override
    public void processTimedOutMatch(Map<String, List<Events.Bid>> match, Context context) {
      context.output(TIMEOUTS, digest(match));
    }

    private static int digest(Map<String, List<Events.Bid>> match) {
      int digest = Wide.bidDigest(match.get("opening").get(0));
      for (Events.Bid raise : match.getOrDefault("raises", List.of())) digest = Events.hash(digest, Wide.bidDigest(raise), 0, 0);
      List<Events.Bid> closing = match.get("closing");
      return Events.hash(digest, closing == null ? 0 : Wide.bidDigest(closing.get(0)), 0, 0);
    }
  }
}

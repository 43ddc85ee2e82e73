import org.apache.flink.streaming.api.datastream.DataStream;

/** The records, inputs and digests of bench/wide. */
public final class Wide {
  private static final int PARTITIONS = 100;
  private static final int READ_EVENTS = 2 * PARTITIONS;
  private static final int BIDDERS = Shape.keys(10_000);
  private static final int REGIONS = Shape.keys(200);
  private static final int ACTIVE_BIDDERS = Shape.keys(20_000);
  private static final int ACTIVE_USERS = Shape.keys(50_000);

  public static final class Sale {
    public int bidder;
    public int region;
    public String channel;
    public int cents;

    static Sale of(int bidder, int region, String channel, int cents) {
      Sale sale = new Sale();
      sale.bidder = bidder;
      sale.region = region;
      sale.channel = channel;
      sale.cents = cents;
      return sale;
    }
  }

  public static final class Account {
    public int bidder;
    public String name;
    public int level;
  }

  static Events.Bid delayedBid(int i) {
    Events.Bid bid = Events.bid(i, BIDDERS);
    if (Events.draw(i, 5, 50) == 0) bid.ts -= Events.draw(i, 6, 3000);
    return bid;
  }

  static Events.Bid passingBid(int i) {
    Events.Bid bid = Events.bid(i, ACTIVE_BIDDERS);
    bid.bidder += (int) ((long) i * ACTIVE_BIDDERS / (Shape.spanMs(20_000) * 10));
    return bid;
  }

  static Events.View passingView(int i) {
    Events.View view = Events.view(i, 1);
    view.user = "user-" + ((int) ((long) i * ACTIVE_USERS / (Shape.spanMs(10_000) * 10)) + Events.draw(i, 2, ACTIVE_USERS));
    return view;
  }

  static Account account(int bidder) {
    Account account = new Account();
    account.bidder = bidder;
    account.name = "user-" + bidder;
    account.level = Events.draw(bidder, 5, 10);
    return account;
  }

  static DataStream<Events.Bid> bids(Workloads jobs, int usualBidders) {
    int bidders = Shape.keys(usualBidders);
    return jobs.bids(i -> Events.bid(i, bidders));
  }

  /** A key of the partition of event `i`. */
  static int partitionedKey(int i, int lane, int keys) {
    return Events.draw(i, lane, keys / PARTITIONS) * PARTITIONS + i % PARTITIONS;
  }

  /** Every reader walks through all the events' numbers, and makes those of its own partitions. */
  static <T> StripedSource<T> partitioned(int readers, int events, StripedSource.Generator<T> generator, StripedSource.Clock<T> clock) {
    return new StripedSource<>((block, out) -> {
      int own = (int) (block % readers);
      long first = block / readers * READ_EVENTS;
      if (first >= events) return false;
      for (int i = (int) first; i < Math.min(events, first + READ_EVENTS); i++) {
        if (i % PARTITIONS % readers != own) continue;
        T event = generator.apply(i);
        out.collect(event, clock.applyAsLong(event));
      }
      return true;
    });
  }

  static DataStream<Events.Bid> partitionedBids(Workloads jobs, int usualBidders) {
    int bidders = Shape.keys(usualBidders);
    return jobs.read(Wide.<Events.Bid>partitioned(jobs.parallelism(), jobs.events, i -> {
      Events.Bid bid = Events.bid(i, bidders / PARTITIONS);
      bid.bidder = bid.bidder * PARTITIONS + i % PARTITIONS;
      return bid;
    }, bid -> bid.ts), Events.Bid.class);
  }

  static DataStream<Sale> sales(Workloads jobs) {
    return bids(jobs, 10_000)
        .filter(b -> b.price > 500)
        .map(b -> Sale.of(b.bidder, b.bidder % REGIONS, b.channel, b.price * 100))
        .filter(s -> !s.channel.equals("channel-0"))
        .map(s -> Sale.of(s.bidder, s.region, s.channel, s.cents + 30 * (s.region % 200)))
        .filter(s -> s.cents < 950_000);
  }

  static int bidDigest(Events.Bid bid) {
    return Events.hash(bid.bidder, bid.auction, bid.price, Events.tag(bid.channel));
  }

  static int accountDigest(Events.Bid bid, Account account) {
    return Events.hash(bidDigest(bid), account.name.hashCode(), account.level, 0);
  }

  /** The payment is null for an order that has none. */
  static int pairDigest(Events.Transfer order, Events.Transfer payment) {
    int paid = payment == null ? 0 : Events.hash(payment.amount, (int) payment.ts, Events.tag(payment.channel), 0);
    return Events.hash(order.order, order.amount, Events.tag(order.channel), paid);
  }
}

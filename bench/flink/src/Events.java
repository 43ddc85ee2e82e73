/** The event generators and the result hash of bench/events.ts. */
public final class Events {
  static final long BASE = 1_700_352_000_000L;
  static final long MONTH = 2_592_000_000L;
  static final int DISORDER = 1000;
  static final int BIG_KEYS = Shape.keys(10_000_000);
  private static final int MONTHLY_BIDDERS = Shape.keys(1_000_000);
  private static final int AUCTIONS = Shape.keys(1000);
  static final int BLOB_BYTES = 88;

  private static final String[] CHANNELS = new String[64];

  static {
    for (int n = 0; n < CHANNELS.length; n++) CHANNELS[n] = "channel-" + n;
  }

  public static class Bid {
    public int auction;
    public int bidder;
    public int price;
    public String channel;
    public long ts;
  }

  /** An order or a payment. */
  public static final class Transfer {
    public int order;
    public int amount;
    public String channel;
    public long ts;
  }

  public static final class View {
    public String user;
    public String url;
    public int status;
    public int bytes;
    public long ts;
  }

  static int mix(int x) {
    x = (x ^ (x >>> 16)) * 0x85ebca6b;
    x = (x ^ (x >>> 13)) * 0xc2b2ae35;
    return x ^ (x >>> 16);
  }

  static int draw(int i, int lane, int n) {
    return (mix(i * 0x9e3779b1 + lane * 0x7f4a7c15) >>> 1) % n;
  }

  static int hash(int a, int b, int c, int d) {
    return mix(mix(mix(mix(a + 1) + b) + c) + d);
  }

  static int tag(String s) {
    return s.length() * 256 + s.charAt(s.length() - 1);
  }

  static long time(int i) {
    return BASE + i / 10 + draw(i, 0, DISORDER);
  }

  static Bid bid(int i, int bidders) {
    return fill(new Bid(), i, bidders, 1000);
  }

  static Bid auctionBid(int i) {
    return fill(new Bid(), i, 10_000, AUCTIONS);
  }

  static <T extends Bid> T fill(T bid, int i, int bidders, int auctions) {
    bid.auction = i / 100 + draw(i, 1, auctions);
    bid.bidder = draw(i, 2, bidders);
    bid.price = 1 + draw(i, 3, 10_000);
    bid.channel = CHANNELS[draw(i, 4, 64)];
    bid.ts = time(i);
    return bid;
  }

  static Bid monthlyBid(int i) {
    Bid bid = bid(i, MONTHLY_BIDDERS);
    bid.ts = BASE + i * 500L + draw(i, 0, DISORDER);
    return bid;
  }

  static Bid bigStateBid(int i) {
    Bid bid = bid(i, BIG_KEYS);
    if (i < BIG_KEYS) bid.bidder = i;
    return bid;
  }

  static Bid zipfBid(int i) {
    Bid bid = bid(i, 1);
    bid.bidder = mix(zipfRank(i)) >>> 1;
    return bid;
  }

  private static int zipfRank(int i) {
    for (int lane = 5; ; lane += 3) {
      int lowest = 1 << draw(i, lane, 20);
      int rank = lowest + draw(i, lane + 1, lowest);
      if (draw(i, lane + 2, rank) < lowest) return rank;
    }
  }

  static View view(int i, int users) {
    View view = new View();
    view.user = "user-" + draw(i, 2, users);
    view.url = "/item/" + draw(i, 1, 100_000);
    view.status = draw(i, 4, 20) == 0 ? 404 : 200;
    view.bytes = 1 + draw(i, 3, 10_000);
    view.ts = time(i);
    return view;
  }

  static Transfer transfer(int i) {
    Transfer transfer = new Transfer();
    int reach = Math.min(20_000 * Shape.TIME_FACTOR, Math.max(20_000, i / 2));
    transfer.order = (i & 1) == 0 ? i / 2 : Math.max(0, i / 2 - draw(i, 1, reach));
    transfer.amount = 1 + draw(i, 3, 10_000);
    transfer.channel = CHANNELS[draw(i, 4, 64)];
    transfer.ts = time(i);
    return transfer;
  }

  static byte[] blob(int bidder) {
    int seed = mix(bidder);
    byte[] blob = new byte[BLOB_BYTES];
    for (int k = 0; k < BLOB_BYTES; k++) blob[k] = (byte) (48 + (((seed >>> (k & 15)) + k) & 63));
    return blob;
  }
}

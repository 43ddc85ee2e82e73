/** The nested records of bench/orders.ts. A field that is absent there is null here. */
public final class Orders {
  private static final String[] NAMES =
      {"王小明", "Анна Петрова", "محمد علي", "佐藤 花子", "Ελένη Παππά", "김민준", "प्रिया शर्मा", "Zoë Müller"};
  private static final String[] CITIES = {"杭州市", "Новосибирск", "القاهرة", "Θεσσαλονίκη", "São Paulo", "Leeds"};
  private static final String[] TITLES = {"无线蓝牙耳机", "Чайник электрический", "抹茶ラテ 🍵", "USB-C cable", "حقيبة ظهر"};

  public static final class Address {
    public String city;
    public Integer floor;
  }

  public static final class Buyer {
    public String name;
    public Address address;
  }

  public static final class Item {
    public String title;
    public int quantity;
    public int cents;
  }

  public static final class Order {
    public int customer;
    public Buyer buyer;
    public Item[] items;
    public String note;
    public long ts;
  }

  static Order order(int i) {
    Order order = new Order();
    order.customer = Events.draw(i, 2, 100_000);
    order.buyer = new Buyer();
    order.buyer.name = pick(NAMES, i, 1);
    if (Events.draw(i, 3, 4) != 0) {
      order.buyer.address = new Address();
      order.buyer.address.city = pick(CITIES, i, 4);
      if (Events.draw(i, 5, 2) == 0) order.buyer.address.floor = Events.draw(i, 6, 30);
    }
    order.items = new Item[1 + Events.draw(i, 7, 4)];
    for (int n = 0; n < order.items.length; n++) {
      Item item = order.items[n] = new Item();
      item.title = pick(TITLES, i, 10 + 3 * n);
      item.quantity = 1 + Events.draw(i, 11 + 3 * n, 5);
      item.cents = 1 + Events.draw(i, 12 + 3 * n, 100_000);
    }
    if (Events.draw(i, 8, 3) == 0) order.note = "请放在" + Events.draw(i, 9, 1000) + "号柜";
    order.ts = Events.time(i);
    return order;
  }

  private static String pick(String[] texts, int i, int lane) {
    return texts[Events.draw(i, lane, texts.length)];
  }

  static int digest(Order order, int count) {
    Address address = order.buyer.address;
    int place = address == null ? 0 : address.city.hashCode() + (address.floor == null ? -1 : address.floor);
    int note = order.note == null ? 0 : order.note.hashCode();
    int digest = Events.hash(order.buyer.name.hashCode(), place, note, (int) order.ts);
    for (Item item : order.items) digest = Events.hash(digest, item.title.hashCode(), item.quantity, item.cents);
    return digest + Events.hash(order.customer, count, 0, 0);
  }
}

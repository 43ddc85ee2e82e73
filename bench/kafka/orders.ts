/** About 100 bytes as JSON. */
export interface Order {
  readonly id: number;
  readonly shop: string;
  readonly product: string;
  readonly cents: number;
  readonly isPaid: boolean;
  readonly at: number;
}

export const PARTITIONS = 8;
/** The topic repeats this many, which divides a million. */
export const DISTINCT_ORDERS = 50_000;

const SHOPS = Array.from({ length: 1000 }, (_, n) => `shop-${n}`);
const PRODUCTS = Array.from({ length: 997 }, (_, n) => `product-${n}`);

export function orderOf(id: number): Order {
  const [shop, product] = [SHOPS[id % SHOPS.length]!, PRODUCTS[id % PRODUCTS.length]!];
  return { id, shop, product, cents: (id * 37) % 100_000, isPaid: id % 3 > 0, at: 1_700_000_000_000 + id };
}

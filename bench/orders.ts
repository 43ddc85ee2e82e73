/** The records and digest of `nested`. */
import { draw, hash, pick, textHash, time } from './events.js';

export const CUSTOMERS = 100_000;

const NAMES = ['王小明', 'Анна Петрова', 'محمد علي', '佐藤 花子', 'Ελένη Παππά', '김민준', 'प्रिया शर्मा', 'Zoë Müller'];
const CITIES = ['杭州市', 'Новосибирск', 'القاهرة', 'Θεσσαλονίκη', 'São Paulo', 'Leeds'];
const TITLES = ['无线蓝牙耳机', 'Чайник электрический', '抹茶ラテ 🍵', 'USB-C cable', 'حقيبة ظهر'];

interface Buyer {
  name: string;
  address?: { city: string; floor?: number };
}

interface Item {
  title: string;
  quantity: number;
  cents: number;
}

export interface Order {
  customer: number;
  buyer: Buyer;
  items: Item[];
  ts: number;
  note?: string;
}

function buyerOf(i: number): Buyer {
  const name = pick(NAMES, i, 1);
  if (draw(i, 3, 4) === 0) return { name };
  const city = pick(CITIES, i, 4);
  return { name, address: draw(i, 5, 2) === 0 ? { city, floor: draw(i, 6, 30) } : { city } };
}

function itemsOf(i: number): Item[] {
  const items: Item[] = [];
  for (let lane = 10, left = 1 + draw(i, 7, 4); left > 0; lane += 3, left--) {
    items.push({
      title: pick(TITLES, i, lane),
      quantity: 1 + draw(i, lane + 1, 5),
      cents: 1 + draw(i, lane + 2, 100_000),
    });
  }
  return items;
}

export function order(i: number): Order {
  const event: Order = { customer: draw(i, 2, CUSTOMERS), buyer: buyerOf(i), items: itemsOf(i), ts: time(i) };
  if (draw(i, 8, 3) === 0) event.note = `请放在${draw(i, 9, 1000)}号柜`;
  return event;
}

/** Of a customer's `count`th order. It reads every field and character, so the whole record must cross the shuffle. */
export function orderDigest({ customer, buyer: { name, address }, items, note, ts }: Order, count: number): number {
  const place = address === undefined ? 0 : textHash(address.city) + (address.floor ?? -1);
  let digest = hash(textHash(name), place, textHash(note ?? ''), ts);
  for (const { title, quantity, cents } of items) digest = hash(digest, textHash(title), quantity, cents);
  return (digest + hash(customer, count, 0, 0)) | 0;
}

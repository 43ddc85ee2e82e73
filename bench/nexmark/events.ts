/**
 * Nexmark's auction site. Of every 50 events, one is a person, three are auctions and 46 are bids. Half of the bids go
 * to a hot auction, and three quarters of the bids and auctions come from a hot person. An event follows from its number.
 */
import { BASE, draw, pick } from '../events.js';

export interface Person {
  kind: 'person';
  id: number;
  name: string;
  emailAddress: string;
  creditCard: string;
  city: string;
  state: string;
  dateTime: number;
  extra: string;
}

export interface Auction {
  kind: 'auction';
  id: number;
  itemName: string;
  description: string;
  initialBid: number;
  reserve: number;
  dateTime: number;
  expires: number;
  seller: number;
  category: number;
  extra: string;
}

export interface Bid {
  kind: 'bid';
  auction: number;
  bidder: number;
  price: number;
  channel: string;
  url: string;
  dateTime: number;
  extra: string;
}

export type Event = Person | Auction | Bid;

/** Events in a second of event time. */
export const USUAL_RATE = 10_000;

const ROUND = 50;
const AUCTIONS_PER_ROUND = 3;
const FIRST_ID = 1000;
const ACTIVE_PEOPLE = 1000;
const OPEN_AUCTIONS = 100;
/** The hot person and auction change after this many new ones. */
const HOT_EVERY = 100;
/** An event may name a person or an auction this far ahead of the newest, which a join has to wait for. */
const LEAD = 10;

const FIRST_NAMES = ['Ada', 'Bruno', 'Chen', 'Dana', 'Emil', 'Farah', 'Gus', 'Hana', 'Ivan', 'Jo', 'Kofi'];
const LAST_NAMES = ['Abbott', 'Brandt', 'Castro', 'Diaz', 'Evans', 'Fujii', 'Gupta', 'Haas', 'Ito'];
const CITIES = ['Phoenix', 'Los Angeles', 'San Francisco', 'Boise', 'Portland', 'Bend', 'Seattle', 'Cheyenne'];
const STATES = ['AZ', 'CA', 'ID', 'OR', 'WA', 'WY'];
const CHANNELS = Array.from({ length: 1000 }, (_, n) => `channel-${n}`);
const URLS = CHANNELS.map((_, n) => `https://example.com/item.htm?channel_id=${n}`);

/** Spread evenly over the orders of magnitude from a dollar to a million, in cents. */
const PRICES = Array.from({ length: 16_384 }, (_, n) => Math.round(100 * 10 ** ((6 * n) / 16_384)));

/** Texts within a fifth of a length. They are made once, so that a rate is the engine's and not the generator's. */
function textsOf(length: number): string[] {
  return Array.from({ length: 256 }, (_, n) => {
    const size = Math.round(length * (0.8 + draw(n, length, 400) / 1000));
    return String.fromCharCode(...Array.from({ length: size }, (_, k) => 97 + draw(n, k, 26)));
  });
}

const WORDS = textsOf(10);
const DESCRIPTIONS = textsOf(50);
/** Nexmark pads a person to about 200 bytes, an auction to 500 and a bid, apart from its channel and URL, to 100. */
const PADDING = { person: textsOf(120), auction: textsOf(390), bid: textsOf(68) };

function priceOf(i: number, lane: number): number {
  return pick(PRICES, i, lane) + draw(i, lane + 1, 100);
}

function hotOf(newest: number): number {
  return newest - (newest % HOT_EVERY);
}

function recent(i: number, lane: number, newest: number, count: number): number {
  const oldest = Math.max(0, newest + 1 - count);
  return oldest + draw(i, lane, newest + 1 - oldest + LEAD);
}

/** Twice the time in which `OPEN_AUCTIONS` new ones appear, so that on average that many are open. */
export function longestAuctionMs(rate: number): number {
  return Math.ceil((2000 * OPEN_AUCTIONS * ROUND) / AUCTIONS_PER_ROUND / rate);
}

function person(i: number, round: number, dateTime: number): Person {
  return {
    kind: 'person',
    id: FIRST_ID + round,
    name: `${pick(FIRST_NAMES, i, 1)} ${pick(LAST_NAMES, i, 2)}`,
    emailAddress: `${pick(WORDS, i, 3)}@example.com`,
    creditCard: [4, 5, 6, 7].map((lane) => 1000 + draw(i, lane, 9000)).join(' '),
    city: pick(CITIES, i, 8),
    state: pick(STATES, i, 9),
    dateTime,
    extra: pick(PADDING.person, i, 10),
  };
}

function auction(i: number, round: number, dateTime: number, rate: number): Auction {
  const initialBid = priceOf(i, 1);
  return {
    kind: 'auction',
    id: FIRST_ID + round * AUCTIONS_PER_ROUND + (i % ROUND) - 1,
    itemName: pick(WORDS, i, 3),
    description: pick(DESCRIPTIONS, i, 4),
    initialBid,
    reserve: initialBid + priceOf(i, 5),
    dateTime,
    expires: dateTime + 1 + draw(i, 7, longestAuctionMs(rate)),
    seller: FIRST_ID + (draw(i, 8, 4) > 0 ? hotOf(round) : recent(i, 9, round, ACTIVE_PEOPLE)),
    category: 10 + draw(i, 10, 5),
    extra: pick(PADDING.auction, i, 11),
  };
}

function bid(i: number, round: number, dateTime: number): Bid {
  const newestAuction = (round + 1) * AUCTIONS_PER_ROUND - 1;
  const channel = draw(i, 1, draw(i, 2, 2) === 0 ? 4 : CHANNELS.length);
  return {
    kind: 'bid',
    auction: FIRST_ID + (draw(i, 3, 2) > 0 ? hotOf(newestAuction) : recent(i, 4, newestAuction, OPEN_AUCTIONS)),
    bidder: FIRST_ID + (draw(i, 5, 4) > 0 ? hotOf(round) + 1 : recent(i, 6, round, ACTIVE_PEOPLE)),
    price: priceOf(i, 7),
    channel: CHANNELS[channel]!,
    url: URLS[channel]!,
    dateTime,
    extra: pick(PADDING.bid, i, 9),
  };
}

export function event(i: number, rate: number): Event {
  const round = Math.floor(i / ROUND);
  const dateTime = BASE + Math.floor((i * 1000) / rate);
  if (i % ROUND === 0) return person(i, round, dateTime);
  return i % ROUND <= AUCTIONS_PER_ROUND ? auction(i, round, dateTime, rate) : bid(i, round, dateTime);
}

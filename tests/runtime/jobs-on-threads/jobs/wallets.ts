/** Sends instances through two shuffles, and keeps them in state. Their content is private, so a clone would lose it. */
import { type Emit, job, listState, mapState, registerCodec, valueState } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export interface Payment {
  owner: number;
  cents: number;
}

const ENCODED_BYTES = 1024;

class Money {
  readonly #cents: number;

  constructor(cents: number) {
    this.#cents = cents;
  }

  cents(): number {
    return this.#cents;
  }
}

const scratch = new Float64Array(ENCODED_BYTES / 8);
registerCodec('money', Money, {
  encode: (money) => new Uint8Array(scratch.fill(money.cents()).buffer),
  decode: (bytes) => new Money(new Float64Array(bytes.buffer)[0]!),
});

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const totals = flow
    .from('payments', feed<Payment>(root))
    .map(({ owner, cents }) => ({ owner, prices: new Map([[-1, new Money(cents)]]) }))
    .keyBy('owner')
    .process('wallets', {
      state: { total: valueState<Money>(), paid: listState<Money>(), first: mapState<string, [number, Money]>() },
      onRecord({ owner, prices }, { state }, emit: Emit<{ owner: number; shelf: number; sums: Money[] }>) {
        const price = prices.get(-1)!;
        const total = new Money((state.total.get()?.cents() ?? 0) + price.cents());
        state.total.set(total);
        state.paid.push(price);
        if (!state.first.has('price')) state.first.set('price', [-0, price]);
        const paid = [...state.paid.items].reduce((sum, money) => sum + money.cents(), 0);
        emit({ owner, shelf: owner % 7, sums: [total, new Money(paid), state.first.get('price')![1]] });
      },
    })
    .keyBy('shelf')
    .process('read', {
      state: {},
      onRecord({ owner, sums }, _, emit: Emit<number[]>) {
        emit([owner, ...sums.map((money) => money.cents())]);
      },
    });
  capture(totals, root, 'out');
});

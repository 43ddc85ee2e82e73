/**
 * The items of the batches, one by one. An async generator would take several turns of the microtask queue for each,
 * which costs more than reading a row does.
 */
export function oneByOne<Item>(batches: AsyncGenerator<readonly Item[]>): AsyncIterableIterator<Item> {
  let batch: readonly Item[] = [];
  let at = 0;
  /** Calls that come while a batch is awaited take their turns after it. */
  let refilling: Promise<IteratorResult<Item>> | undefined;

  const refill = async (): Promise<IteratorResult<Item>> => {
    try {
      do {
        const { done, value } = await batches.next();
        if (done) return { done, value: undefined };
        [batch, at] = [value, 0];
      } while (batch.length === 0);
      return { done: false, value: batch[at++]! };
    } finally {
      refilling = undefined;
    }
  };
  const next = (): Promise<IteratorResult<Item>> => {
    if (refilling !== undefined) return refilling.then(next, next);
    if (at < batch.length) return Promise.resolve({ done: false, value: batch[at++]! });
    refilling = refill();
    return refilling;
  };
  return {
    next,
    async return() {
      await batches.return(undefined);
      batch = [];
      return { done: true, value: undefined };
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

/** A binary heap of whole numbers by priority, lowest first. */
export class MinHeap {
  size = 0;
  private priorities = new Float64Array(8);
  private values = new Int32Array(8);

  /** The lowest priority, or NaN if the heap is empty, so that every comparison with it is false. */
  get lowest(): number {
    return this.size === 0 ? Number.NaN : this.priorities[0]!;
  }

  get lowestValue(): number {
    return this.values[0]!;
  }

  push(priority: number, value: number): void {
    if (this.size === this.values.length) this.grow();
    const { priorities, values } = this;
    let at = this.size++;
    for (let parent = (at - 1) >> 1; at > 0 && priorities[parent]! > priority; parent = (at - 1) >> 1) {
      priorities[at] = priorities[parent]!;
      values[at] = values[parent]!;
      at = parent;
    }
    priorities[at] = priority;
    values[at] = value;
  }

  /** Removes the value with the lowest priority. */
  pop(): number {
    const { priorities, values } = this;
    const first = values[0]!;
    const size = --this.size;
    const priority = priorities[size]!;
    let at = 0;
    for (let child = 1; child < size; child = at * 2 + 1) {
      if (child + 1 < size && priorities[child + 1]! < priorities[child]!) child++;
      if (priorities[child]! >= priority) break;
      priorities[at] = priorities[child]!;
      values[at] = values[child]!;
      at = child;
    }
    priorities[at] = priority;
    values[at] = values[size]!;
    return first;
  }

  /** Fills `found` with as many as it can hold of the values whose priority is below `limit`, and returns their count. */
  valuesBelow(limit: number, found: Int32Array): number {
    const { priorities, values, size } = this;
    // It holds places in the heap at first, and is the queue of a walk from the root.
    let count = this.lowest < limit ? 1 : 0;
    found[0] = 0;
    for (let i = 0; i < count; i++) {
      const at = found[i]!;
      found[i] = values[at]!;
      for (let child = at * 2 + 1; child <= at * 2 + 2 && child < size && count < found.length; child++) {
        if (priorities[child]! < limit) found[count++] = child;
      }
    }
    return count;
  }

  /** Visits the items in no particular order. */
  forEach(visit: (priority: number, value: number) => void): void {
    for (let at = 0; at < this.size; at++) visit(this.priorities[at]!, this.values[at]!);
  }

  private grow(): void {
    const { priorities, values } = this;
    this.priorities = new Float64Array(priorities.length * 2);
    this.values = new Int32Array(values.length * 2);
    this.priorities.set(priorities);
    this.values.set(values);
  }
}

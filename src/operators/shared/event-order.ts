import { placed, show } from '../../base/errors.js';
import { copyLeadingFields, type Key, KeyExtender } from '../../data/stored/key.js';
import { lateReject, type OperatorContext } from '../../plan/operator.js';
import type { Upgrade } from '../../state/cache/restoration.js';
import { ChunkedLists } from '../../state/collections/chunked-lists.js';
import type { KeyWarmer, Schedule } from '../../state/timers/schedule.js';

/** Implements `order: 'event'` by buffering the records of each key and time until the watermark reaches them. */
export class EventOrder {
  /** The time of the last record to be delivered. */
  deliveredThrough = -Infinity;
  private readonly waiting: ChunkedLists;
  private readonly deliver: (record: unknown) => void;
  private readonly waitingKeys = new KeyExtender();

  /** `deliver` finds the record's key and time in the context. `warm` prefetches the state that it needs. */
  constructor(
    private readonly step: string,
    private readonly context: OperatorContext,
    schedule: Schedule,
    { deliver, warm }: { deliver(record: unknown): void; warm: KeyWarmer['warm'] },
  ) {
    schedule.warmKeysWith({ fields: context.keys.fields.length, warm });
    this.deliver = context.throws.guarded(deliver);
    this.waiting = new ChunkedLists(context.state, '#waiting');
    this.waiting.expireOn(schedule, (key, time) => this.deliverAll(key, time));
  }

  /** Makes the restore pass the buffered records through `upgrade`. */
  convert(upgrade: Upgrade): void {
    this.waiting.convert(this.context.state, upgrade);
  }

  /** Returns the latest time of any buffered record. It scans every list. */
  latestWaiting(): number {
    return this.waiting.highestStampOfAll(this.context.state);
  }

  hold(record: unknown, key: Key): void {
    const { cursor, reject } = this.context;
    const { time, inputWatermark } = cursor;
    if (time > inputWatermark) this.waiting.push(this.waitingKeys.of(key, time), time, record);
    else reject(lateReject(this.step, record, time, inputWatermark));
  }

  /** Delivers the records buffered for `time` under the key that `extendedKey` starts with. */
  release(extendedKey: Key, time: number): void {
    const { keys } = this.context;
    this.deliverAll(this.waitingKeys.of(copyLeadingFields(extendedKey, keys.fields.length, keys.key), time), time);
  }

  private deliverAll(waitingKey: Key, time: number): void {
    const { cursor, keys } = this.context;
    copyLeadingFields(waitingKey, keys.fields.length, keys.key);
    for (const record of this.waiting.values(waitingKey)) {
      cursor.time = this.deliveredThrough = time;
      try {
        this.deliver(record);
      } catch (error) {
        throw placed(error, { step: this.step, key: show(keys.current()), record: show(record) });
      }
    }
    this.waiting.clear(waitingKey);
  }
}

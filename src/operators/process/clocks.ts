import type { StateClock } from '../../state/expiry.js';
import type { PartitionState } from '../../state/partition-state.js';
import { Schedule } from '../../state/schedule.js';

export class ProcessClock implements StateClock {
  now = -Infinity;
  writeTime = -Infinity;
  isEnding = false;
  readonly schedule: Schedule;

  constructor(name: string, state: PartitionState) {
    this.schedule = new Schedule(name, state);
  }
}

import type { Place } from '../errors.js';

/** Where a function is called. */
export interface Site {
  readonly at: Place;
  /** The zone in which a TIMESTAMP_LTZ is read, such as 'UTC' or 'Asia/Shanghai'. */
  readonly zone: string;
}

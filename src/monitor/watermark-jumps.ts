import type { Notice } from '../actors/actor.js';
import { showTime } from '../base/duration.js';

type JumpNotice = Extract<Notice, { kind: 'leap' }>;

/** The jumps in event time that have made records late. */
export class WatermarkJumps {
  /** The latest notice from each source and worker. */
  private readonly notices = new Map<string, JumpNotice>();

  note(notice: JumpNotice): void {
    this.notices.set(`${notice.worker} ${notice.step}`, notice);
  }

  /** Several workers may have seen late records after the same jump. */
  worstOf(step: string): string[] {
    const notices = [...this.notices.values()].filter((notice) => notice.step === step);
    const totals = notices.map(({ leap }) => ({
      leap,
      late: notices.reduce((sum, other) => sum + (other.leap.to === leap.to ? other.late : 0), 0),
    }));
    const [worst] = totals.sort((a, b) => b.late - a.late);
    if (worst === undefined) return [];
    const { from, to, position } = worst.leap;
    const moved = Number.isFinite(from) ? `jumped from ${showTime(from)} to` : 'began at';
    return [
      `${step}: ${worst.late} ${worst.late === 1 ? 'record was' : 'records were'} late after time ${moved} ` +
        `${showTime(to)} at ${position}. If that time is wrong, mend it; if not, raise \`disorder\`.`,
    ];
  }
}

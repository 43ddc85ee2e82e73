import { setImmediate } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import type { Outcome, Purpose } from '../../src/checkpoint/protocol/coordinator.js';
import { CheckpointPolicy, type PolicyEvent, type PolicySettings } from '../../src/checkpoint/protocol/policy.js';

const DEFAULTS: PolicySettings = {
  everyMs: 1000,
  timeoutMs: 600_000,
  minPauseMs: 0,
  alignedMs: 100,
  tolerate: 0,
  keepsTimeOpen: false,
  alwaysSettles: false,
};
const ALIGNED: Outcome = { isComplete: true, hasOvertaken: false, steps: [] };
const OVERTAKEN: Outcome = { isComplete: true, hasOvertaken: true, steps: [] };
const REFUSED: Outcome = { isComplete: false, error: new Error('The disk is full.') };
const STOP: PolicyEvent = { kind: 'stop', leaveRecordsAt: Infinity };
const DRAIN: PolicyEvent = { kind: 'drain', leaveRecordsAt: Infinity };
const SAVEPOINT: PolicyEvent = { kind: 'savepoint' };

/** A policy on a fake clock, with a deployment that only notes what it is told, and when. */
class Rig {
  isIdle = false;
  isOutputFull = false;
  /** If it is set, every checkpoint ends so at once. */
  outcome: Outcome | undefined;
  saving: Promise<void> = Promise.resolve();
  last!: Purpose & { mayOvertake: boolean };
  error: unknown;
  private time = 0;
  private alarm = Infinity;
  private records = 0;
  private settle!: (outcome: Outcome | Promise<Outcome>) => void;
  private readonly log: string[] = [];
  private readonly policy: CheckpointPolicy;

  constructor(settings: Partial<PolicySettings> = {}) {
    const note = (what: string): void => void this.log.push(`${this.time} ${what}`);
    const tickAt = (time: number): void => {
      this.alarm = time;
    };
    this.policy = new CheckpointPolicy(
      { ...DEFAULTS, ...settings },
      { now: () => this.time, tickAt },
      {
        activity: () => (this.isIdle ? this.records : ++this.records),
        isOutputFull: () => this.isOutputFull,
        checkpoint: (purpose, mayOvertake) => {
          note(purpose.reason);
          this.last = { ...purpose, mayOvertake };
          return new Promise((resolve) => {
            this.settle = resolve;
            if (this.outcome !== undefined) resolve(this.outcome);
          });
        },
        hurry: () => note('hurry'),
        save: () => {
          note('save');
          return this.saving;
        },
        endBootstrap: async () => note('end of bootstrap'),
        noteFailure: (_error, { isTolerated, isTimeout }) =>
          note(`${isTolerated ? 'tolerated' : 'fatal'} ${isTimeout ? 'timeout' : 'failure'}`),
        fail: (error) => {
          this.error = error;
        },
        end: (reason) => note(`ended by ${reason}`),
      },
    );
  }

  send(...events: PolicyEvent[]): this {
    for (const event of events) this.policy.handle(event);
    return this;
  }

  /** Ends the checkpoint that is being taken. */
  ends(outcome: Outcome | Promise<Outcome>): this {
    this.settle(outcome);
    return this;
  }

  /** Returns what has happened since the last call. */
  async until(time: number): Promise<string[]> {
    for (await setImmediate(); this.alarm <= time; await setImmediate()) {
      this.time = Math.max(this.time, this.alarm);
      this.send({ kind: 'tick' });
    }
    this.time = time;
    return this.log.splice(0);
  }
}

function instant(settings?: Partial<PolicySettings>, outcome: Outcome = ALIGNED): Rig {
  return Object.assign(new Rig(settings), { outcome });
}

describe('periodic checkpoints', () => {
  it('go from start to start, one at a time, and are hurried once', async () => {
    const rig = new Rig();
    expect(await rig.send({ kind: 'tick' }).until(1400)).toEqual(['1000 interval', '1100 hurry']);
    expect(rig.last).toMatchObject({ settles: false, mayOvertake: true });
    expect(await rig.ends(OVERTAKEN).until(3500)).toEqual(['2000 interval', '2100 hurry']);
    expect(await rig.ends(ALIGNED).until(3500)).toEqual(['3500 interval']);
  });

  it('are never hurried if they are aligned, and settle for a kept table', async () => {
    const rig = new Rig({ alignedMs: Infinity, alwaysSettles: true });
    expect(await rig.until(9000)).toEqual(['1000 interval']);
    expect(rig.last).toMatchObject({ settles: true, mayOvertake: false });
  });

  it('leave `minPause` after the end of each, which a savepoint does not', async () => {
    const rig = new Rig({ minPauseMs: 700, alignedMs: Infinity });
    await rig.until(1600);
    expect(await rig.ends(ALIGNED).until(2400)).toEqual(['2300 interval']);
    expect(await rig.ends(ALIGNED).send(SAVEPOINT).until(2400)).toEqual(['2400 interval']);
  });

  it('are left out without an interval, but for the last', async () => {
    const rig = instant({ everyMs: Infinity });
    expect(await rig.until(1e9)).toEqual([]);
    expect(await rig.send(STOP).until(1e9)).toEqual(['1000000000 stop', '1000000000 ended by stop']);
  });

  it('thin out to one in ten while the job is idle, until a record moves', async () => {
    const rig = Object.assign(instant(), { isIdle: true });
    const seconds = (log: string[]): number[] => log.map((line) => Number.parseInt(line, 10) / 1000);
    expect(seconds(await rig.until(28_000))).toEqual([1, 2, 3, 4, 5, 6, 16, 26]);
    rig.isIdle = false;
    expect(seconds(await rig.until(30_000))).toEqual([29, 30]);
  });

  it('do not thin out while a sink has output to commit', async () => {
    const rig = instant({}, { ...ALIGNED, steps: [{ kind: 'sink', id: 'out', prepared: ['file'] }] } as Outcome);
    expect(await Object.assign(rig, { isIdle: true }).until(20_000)).toHaveLength(20);
  });
});

describe('a failure', () => {
  it('is tolerated so many times in a row', async () => {
    const rig = instant({ tolerate: 1 }, REFUSED);
    expect(await rig.until(1000)).toEqual(['1000 interval', '1000 tolerated failure']);
    await Object.assign(rig, { outcome: ALIGNED }).until(2000);
    const log = await Object.assign(rig, { outcome: REFUSED }).until(9000);
    expect(log).toEqual(['3000 interval', '3000 tolerated failure', '4000 interval', '4000 fatal failure']);
    expect(String(rig.error)).toContain('The disk is full.');
  });

  it.each([
    [60_000, 1000],
    [300, 300],
  ])('with an interval of %i ms holds even the last checkpoint back for %i ms', async (everyMs, waitMs) => {
    const rig = new Rig({ everyMs, tolerate: 1 });
    await rig.send(STOP).until(0);
    expect(await rig.ends(REFUSED).until(waitMs)).toEqual(['0 tolerated failure', `${waitMs} stop`]);
  });

  it('is counted each time that a checkpoint has taken `timeout`', async () => {
    const rig = new Rig({ timeoutMs: 5000, tolerate: 1, alignedMs: Infinity });
    expect(await rig.until(60_000)).toEqual(['1000 interval', '6000 tolerated timeout', '11000 fatal timeout']);
    expect(String(rig.error)).toContain('A checkpoint has taken more than 5000 ms.');
  });

  it('of a worker is never tolerated', async () => {
    const rig = new Rig({ tolerate: 9 });
    const error = new Error('A sink could not commit.');
    await rig.until(1000);
    expect(await rig.ends(Promise.reject(error)).until(9000)).toEqual([]);
    expect(rig.error).toBe(error);
  });

  it('of the deployment leaves the savepoint of a late checkpoint to the next attempt', async () => {
    const rig = new Rig();
    await rig.send(SAVEPOINT).until(0);
    expect(await rig.send({ kind: 'aborted' }).ends(ALIGNED).until(9000)).toEqual([]);
  });
});

describe('a full sink', () => {
  it('brings the next checkpoint forward, but not into the pause', async () => {
    const rig = instant({ minPauseMs: 50 });
    expect(await rig.send({ kind: 'sink full' }).until(10)).toEqual(['0 interval']);
    expect(await rig.send({ kind: 'sink full' }).until(1050)).toEqual(['50 interval', '1050 interval']);
  });

  it('leaves the last checkpoint only the patience of a periodic one', async () => {
    const before = new Rig().send({ kind: 'sink full' }, STOP);
    expect(await before.until(5000)).toEqual(['0 stop', '100 hurry']);
    const during = new Rig();
    await during.send(STOP).until(300);
    expect(await during.send({ kind: 'sink full' }).until(5000)).toEqual(['400 hurry']);
  });

  it('still lets an unaligned barrier get on its way before it is hurried', async () => {
    expect(await new Rig({ alignedMs: 0 }).send({ kind: 'sink full' }).until(10)).toEqual(['0 interval', '1 hurry']);
  });

  it('does not hurry a savepoint', async () => {
    expect(await new Rig().send({ kind: 'sink full' }, SAVEPOINT).until(5000)).toEqual(['0 interval']);
  });
});

describe('a full output', () => {
  it('holds back aligned checkpoints, unless they are asked for', async () => {
    const rig = Object.assign(instant({ alignedMs: Infinity }), { isOutputFull: true });
    expect(await rig.until(3500)).toEqual([]);
    expect(await rig.send(SAVEPOINT).until(5000)).toEqual(['3500 interval', '3500 save']);
    expect(await Object.assign(rig, { isOutputFull: false }).until(6000)).toEqual(['5500 interval']);
  });

  it('is looked at every second while a sink is full too', async () => {
    const rig = Object.assign(instant({ everyMs: 60_000, alignedMs: Infinity }), { isOutputFull: true });
    expect(await rig.send({ kind: 'sink full' }).until(1500)).toEqual([]);
    expect(await Object.assign(rig, { isOutputFull: false }).until(9000)).toEqual(['2000 interval']);
  });

  it('does not hold back a barrier that may overtake', async () => {
    expect(await Object.assign(instant(), { isOutputFull: true }).until(1000)).toEqual(['1000 interval']);
  });
});

describe('a savepoint', () => {
  it('shares a checkpoint with those asked for before it began, and no others', async () => {
    const rig = new Rig();
    expect(await rig.send(SAVEPOINT, SAVEPOINT).until(500)).toEqual(['0 interval']);
    expect(rig.last).toMatchObject({ isForSavepoint: true, settles: true, mayOvertake: false });
    expect(await rig.send(SAVEPOINT).ends(ALIGNED).until(500)).toEqual(['500 save', '500 save', '500 interval']);
    expect(await rig.ends(ALIGNED).until(1400)).toEqual(['500 save']);
  });

  it('holds the next checkpoint back until it has been started', async () => {
    const rig = Object.assign(instant(), { saving: new Promise(() => {}) });
    expect(await rig.send(SAVEPOINT).until(9000)).toEqual(['0 interval', '0 save']);
  });

  it('waits for the last checkpoint once the job is stopping', async () => {
    const rig = instant();
    expect(await rig.send({ kind: 'stopping' }, SAVEPOINT).until(1000)).toEqual(['1000 interval']);
    expect(await rig.send(STOP).until(9000)).toEqual(['1000 stop', '1000 save', '1000 ended by stop']);
  });
});

describe('the bootstrap', () => {
  it('ends with the first complete checkpoint that began after the sources had caught up', async () => {
    const rig = new Rig({ tolerate: 1 });
    await rig.until(1000);
    expect(await rig.send({ kind: 'caught up' }).ends(ALIGNED).until(1500)).toEqual(['1000 interval']);
    expect(await rig.ends(REFUSED).until(2500)).toEqual(['1500 tolerated failure', '2500 interval']);
    expect(rig.last).toMatchObject({ endsBootstrap: true, settles: true });
    expect(await rig.ends(ALIGNED).until(3500)).toEqual(['2500 end of bootstrap', '3500 interval']);
    expect(rig.last.endsBootstrap).toBe(false);
  });
});

describe('the last checkpoint', () => {
  it('is taken again, with more patience, until it overtakes nothing', async () => {
    const rig = new Rig();
    expect(await rig.send({ kind: 'input ended' }).until(2000)).toEqual(['0 finish', '1000 hurry']);
    expect(await rig.ends(OVERTAKEN).until(4000)).toEqual(['2000 finish', '3100 hurry']);
    expect(await rig.ends(ALIGNED).send(SAVEPOINT).until(9000)).toEqual(['4000 ended by finish']);
  });

  it.each([
    [{ everyMs: 10 }, 200],
    [{ everyMs: Infinity, timeoutMs: 8000 }, 4000],
  ])('with %o is hurried after %i ms', async (settings, patienceMs) => {
    expect(await new Rig(settings).send(STOP).until(5000)).toEqual(['0 stop', `${patienceMs} hurry`]);
  });

  it.each<[string, PolicyEvent[], boolean]>([
    ['stop', [STOP, DRAIN], false],
    ['drain', [DRAIN, STOP], false],
    ['finish', [DRAIN, { kind: 'input ended' }], false],
    ['finish', [STOP, { kind: 'input ended' }], true],
    ['drain', [DRAIN, { kind: 'input ended' }], true],
  ])('is a %s after %j, if `keepTimeOpen` is %s', async (reason, events, keepsTimeOpen) => {
    const rig = instant({ keepsTimeOpen }).send(...events);
    expect(await rig.until(9000)).toEqual([`0 ${reason}`, `0 ended by ${reason}`]);
  });

  it('leaves records in flight when a stop is out of time, unless a savepoint needs it', async () => {
    const late: PolicyEvent = { kind: 'stop', leaveRecordsAt: 250 };
    const rig = new Rig();
    expect(await rig.send(late).until(300)).toEqual(['0 stop', '250 hurry']);
    expect(await rig.ends(OVERTAKEN).until(9000)).toEqual(['300 ended by stop']);
    const saving = new Rig();
    expect(await saving.send(late, SAVEPOINT).until(1000)).toEqual(['0 stop', '1000 hurry']);
    expect(await saving.ends(OVERTAKEN).until(1000)).toEqual(['1000 stop']);
  });
});

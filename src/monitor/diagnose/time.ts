/** Why there is no output: event time stands still, or nothing comes in. */

import { isAbsolute } from 'node:path';
import { WATERMARK } from '../../actors/meter/counters.js';
import type { SplitProbe } from '../../actors/meter/probe.js';
import { showTime } from '../../base/duration.js';
import { show } from '../../base/errors.js';
import { spanOfMs } from '../../base/figures.js';
import { followedPatternOf, shownSplit } from '../../contracts/internal/following.js';
import { declaredId, hasTime, type SourceStep, sourcesOf, watermarkOriginsOf } from '../../plan/logical.js';
import { type Plan, type Step, timeTraitsOf } from '../../plan/physical.js';
import type { Samples } from '../samples.js';
import { splitsOf } from '../steps.js';
import type { Diagnosis } from '../types.js';
import { type Evidence, PATIENCE_MS } from './evidence.js';

/** Splits that are closer than this in event time are level. */
const FAR_MS = 60_000;
/** A source has had the time to list its files after this long. */
const LISTING_MS = 3000;

interface Slowest extends SplitProbe {
  readonly source: SourceStep;
}

/** Of these sources' splits, the one that is furthest behind in event time. */
export function slowestOf(sources: readonly SourceStep[], samples: readonly Samples[]): Slowest | undefined {
  const splits = sources.flatMap((source) =>
    splitsOf(source.id, samples).flatMap(({ slowest }) => (slowest === undefined ? [] : [{ ...slowest, source }])),
  );
  const [slowest] = splits.sort((a, b) => a.watermark - b.watermark || b.silentMs - a.silentMs);
  return slowest && { ...slowest, name: shownSplit(slowest.source.source, slowest.name) };
}

/** A source that follows files waits for them without complaint, so a mistake in its pattern would pass unseen. */
export function unmatchedPatterns(evidence: Evidence): Diagnosis[] {
  return sourcesOf(evidence.plan)
    .filter((source) => hasNoFile(source, evidence))
    .map(({ id, source }) => {
      const pattern = followedPatternOf(source)!;
      const folder = isAbsolute(pattern) ? '' : ` in ${process.cwd()}`;
      const problem = `No file matches ${show(pattern)}${folder}, so the source ${show(id)} has nothing to read.`;
      const remedy = 'Check the spelling of that pattern. A file that matches it is read as soon as it appears.';
      return { kind: 'quiet-source', step: id, problem, remedy };
    });
}

function hasNoFile({ id, source }: SourceStep, { samples, activity }: Evidence): boolean {
  if (followedPatternOf(source) === undefined || activity.quietMs(id) < LISTING_MS) return false;
  const splits = splitsOf(id, samples);
  return splits.length > 0 && splits.every(({ silentMs }) => silentMs === Infinity);
}

export function heldTime(evidence: Evidence): Diagnosis[] {
  const found = needingTime(evidence.plan).flatMap((step) => heldTimeOf(step, evidence) ?? []);
  return found.filter(({ step }, i) => found.findIndex((other) => other.step === step) === i);
}

function heldTimeOf(waiting: Step, { samples }: Evidence): Diagnosis | undefined {
  const sources = watermarkOriginsOf(waiting).filter(hasTime) as SourceStep[];
  const slowest = slowestOf(sources, samples);
  if (slowest === undefined || followsClock(slowest.source, slowest.watermark)) return undefined;
  const { source, name, watermark, silentMs, pending } = slowest;
  const standings = sources.flatMap(({ id }) => splitsOf(id, samples));
  const furthest = Math.max(...standings.map(({ highestWatermark }) => highestWatermark).filter(Number.isFinite));
  const gapMs = furthest - watermark;
  const othersFlow = standings.some((each) => each.silentMs < PATIENCE_MS);
  const isSilent = silentMs >= PATIENCE_MS && gapMs > (othersFlow ? 0 : FAR_MS);
  // In a backfill the job itself keeps splits near each other, however far apart in time their records are.
  const lagsBehindLive =
    gapMs > FAR_MS && Date.now() - furthest < FAR_MS + source.time!.disorderMs && samples[0]!.isSettled;
  if (!isSilent && !(lagsBehindLive && Number.isFinite(watermark))) return undefined;

  const stands = Number.isFinite(watermark)
    ? `is at ${showTime(watermark)}, ${spanOfMs(gapMs)} behind the furthest`
    : 'has given no record yet';
  const problem =
    `The split ${show(name)} of ${show(source.id)} holds event time back, so ${effectOn(waiting)}. ` +
    `It ${stands}${isSilent ? `, and has been silent for ${spanOfMs(silentMs)}` : ''}.`;
  const { idleMs } = source.time!;
  const whenSilent =
    idleMs === Infinity
      ? "Give the source `idle`, such as idle: '1m', to leave a silent split out."
      : `It is left out once it has been silent for ${spanOfMs(idleMs)}. Shorten the source's \`idle\` to wait less.`;
  const whenBehind =
    pending > 0 ? 'It still has input to read: let it catch up.' : 'Check the clock of whatever writes to it.';
  return { kind: 'time-held', step: source.id, problem, remedy: isSilent ? whenSilent : whenBehind };
}

export function quietSources(evidence: Evidence): Diagnosis[] {
  const { plan, samples, counters, activity } = evidence;
  const { keepsTimeOpen } = evidence.settings.worker;
  const isBootstrapping = samples.some(({ latest }) => latest.probe?.isBootstrapping);
  // Once a bootstrap source has caught up, silence is normal for it.
  const open = sourcesOf(plan).filter(
    ({ id, isBootstrap }) =>
      isBootstrap === isBootstrapping && samples.some(({ worker }) => counters.of(id, worker)[WATERMARK] !== Infinity),
  );
  const quiet = open.filter(
    ({ id }) =>
      activity.quietMs(id) >= PATIENCE_MS && splitsOf(id, samples).every(({ silentMs }) => silentMs >= PATIENCE_MS / 2),
  );
  return quiet.flatMap((source): Diagnosis[] => {
    const { id } = source;
    if (hasNoFile(source, evidence)) return [];
    const said = (consequence: string, remedy: string): Diagnosis[] => {
      const problem = `The source ${show(id)} has given no record for ${spanOfMs(activity.quietMs(id))}${consequence}.`;
      return [{ kind: 'quiet-source', step: id, problem, remedy }];
    };
    const check = whatToCheck(source);
    const waiting = needingTime(plan).find((step) => watermarkOriginsOf(step).includes(source));
    const { watermark } = evidence.steps[plan.steps.indexOf(source)]!;
    const isHolding = hasTime(source) && !followsClock(source, watermark ?? -Infinity);
    // A source that has gone idle holds back only a job to which nothing else comes.
    const isHeeded = watermark !== undefined || quiet.length === open.length;
    if (waiting !== undefined && isHolding && !isBootstrapping && isHeeded) {
      const stands = Number.isFinite(watermark) ? `stands at ${showTime(watermark!)}` : 'stands still';
      const hasEnded = keepsTimeOpen && splitsOf(id, samples).every(({ slowest }) => slowest === undefined);
      return said(
        `, so event time ${stands}, and ${effectOn(waiting)}`,
        hasEnded
          ? 'It has no input left, and `keepTimeOpen` makes it wait for more. Run the job without that, or give it `idle`.'
          : `${check} If pauses are normal, give it whenQuiet: 'advance', so that time follows the clock.`,
      );
    }
    if (quiet.length < open.length) return [];
    if (!isBootstrapping) return said('', check);
    return said(
      ', and the other sources wait until it has caught up',
      'A `bootstrap` source has to say so, by a read with `pending: 0`.',
    );
  });
}

function whatToCheck({ source, isInput }: SourceStep): string {
  if (isInput) return 'Check that the program pushes to it.';
  const pattern = followedPatternOf(source);
  return pattern === undefined
    ? 'Check that its input is being written, and its path or topic.'
    : `Check that a file which matches ${show(pattern)} is being written.`;
}

function followsClock({ time }: SourceStep, watermark: number): boolean {
  return time!.of === undefined || (time!.advancesWhenQuiet && Date.now() - watermark < time!.disorderMs + PATIENCE_MS);
}

/** The steps that need event time. Those that give no output without it come first. */
function needingTime({ steps }: Plan): Step[] {
  return [...steps.filter(waitsForTime), ...steps.filter((step) => timeTraitsOf(step).expiresByWatermark)];
}

function effectOn(step: Step): string {
  const id = show(declaredId(step));
  return waitsForTime(step) ? `${id} waits` : `nothing expires in ${id}, whose state can only grow`;
}

function waitsForTime(step: Step): boolean {
  return timeTraitsOf(step).waitsForWatermark === true;
}

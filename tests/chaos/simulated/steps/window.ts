import { countWindow, evictors, triggers, type WindowOptions } from 'millrace';
import { duration, type Event } from '../event.js';
import { type Node, type Parts, SHUFFLED, type StepKind, type Traits } from '../step.js';
import { applyFunction } from './window-function.js';
import { drawShape, windowOf } from './window-shape.js';

const AGGREGATES = [
  'built-in aggregates',
  'exact values',
  'ranks',
  'fold',
  'distinct',
  'distinct among others',
] as const;
const FUNCTIONS = [...AGGREGATES, 'built-in aggregates', 'reduce', 'process'] as const;

const FIRINGS = {
  default: {},
  early: { early: '40ms' },
  'continuous trigger': { trigger: triggers.continuous('60ms') },
  'count trigger': { trigger: triggers.count(3) },
  'purging trigger': { trigger: triggers.purging(triggers.count(2)) },
  evictor: { evict: evictors.count(3) },
} satisfies Record<string, WindowOptions<Event>>;

const isOrderFixed = ({ order }: Traits, isKeyed: boolean): boolean => order === 'all' || (order === 'key' && isKeyed);

const inputOf = ({ streamOf }: Parts, input: Node, isKeyed: boolean) =>
  isKeyed ? streamOf(input).keyBy('key') : streamOf(input);

export const timeWindow: StepKind = ({ dice, input }) => {
  const { time, hasExactWatermark, directFrom, size } = input.traits;
  const shape = drawShape(dice, dice.pick([10, 50, 200, 1500]));
  const isAligned = shape.name !== 'session';
  const judgesBySplit = time === 'tardy' && directFrom !== undefined && isAligned;
  if (time !== 'punctual' && !hasExactWatermark && !judgesBySplit) return undefined;

  const isKeyed = !dice.oneIn(6);
  const latenessMs = dice.pick([0, 0, 100, 400]);
  const firing = dice.oneIn(2) ? 'default' : dice.pick(Object.keys(FIRINGS) as (keyof typeof FIRINGS)[]);
  if (shape.name === 'cumulative' && firing !== 'default' && firing !== 'early') return undefined;
  const hasOrder = hasExactWatermark || (isAligned && isOrderFixed(input.traits, isKeyed));
  if (!hasOrder && (firing === 'purging trigger' || firing === 'evictor')) return undefined;

  const countsRecords = firing === 'count trigger' || firing === 'purging trigger';
  const firesAtEndAlone = (firing === 'default' || firing === 'evictor') && (time === 'punctual' || latenessMs === 0);
  const isFinalOnly = !(hasExactWatermark || firesAtEndAlone || (countsRecords && hasOrder));
  const name = dice.pick(isFinalOnly ? AGGREGATES : FUNCTIONS);
  // Members are spread over the workers, so the window gets them in no set order, and has no exact watermark.
  const isSpread = name.startsWith('distinct') && isAligned && (firing === 'default' || firing === 'early');
  const fn = {
    name,
    isOrdered: hasOrder,
    isFinalOnly: isFinalOnly || (isSpread && !firesAtEndAlone),
    seesTime: firing !== 'evictor',
  };
  const options = { ...FIRINGS[firing], ...(latenessMs > 0 && { lateness: duration(latenessMs) }) };
  return {
    kind: `${shape.name} window`,
    inputs: [input],
    options: { sizeMs: shape.sizeMs, isKeyed, latenessMs, firing, ...fn },
    features: [
      `window: ${fn.name}`,
      firing !== 'default' && `window: ${firing}`,
      latenessMs > 0 && 'window: lateness',
      time === 'tardy' && 'window: late records',
      !isKeyed && 'window: no key',
      isSpread && shape.name !== 'cumulative' && `window: distinct spread, ${shape.name}`,
    ],
    traits: {
      ...input.traits,
      ...SHUFFLED,
      order: 'none',
      time: 'punctual',
      isPrompt: false,
      size: size * (shape.name === 'sliding' || shape.name === 'cumulative' ? 2 : 0.8),
    },
    build: (id, parts) => applyFunction(id, inputOf(parts, input, isKeyed).window(windowOf(shape), options), fn),
  };
};

export const recordWindow: StepKind = ({ dice, input }) => {
  const isKeyed = !dice.oneIn(6);
  if (!isOrderFixed(input.traits, isKeyed)) return undefined;
  const size = dice.pick([2, 5, 12]);
  const every = dice.pick([2, 3, size]);
  const fn = { name: dice.pick(FUNCTIONS), isOrdered: true, isFinalOnly: false, seesTime: false };
  return {
    kind: 'count window',
    inputs: [input],
    options: { size, every, isKeyed, name: fn.name },
    features: [`window: ${fn.name}`, !isKeyed && 'window: no key'],
    traits: { ...input.traits, ...SHUFFLED, order: 'key', size: input.traits.size / every },
    build: (id, parts) => applyFunction(id, inputOf(parts, input, isKeyed).window(countWindow(size, { every })), fn),
  };
};

/** Bar charts of the two engines' rates. */
import { figure } from '../figures.js';

/** In events a second. */
export interface Pair {
  readonly name: string;
  readonly millrace: number;
  readonly flink: number;
}

export interface Panel {
  readonly title: string;
  readonly pairs: readonly Pair[];
}

const TEXT_COLUMNS = 48;
const WIDTH = 720;
const LABEL_WIDTH = 110;
const LONGEST_BAR = 440;
const BAR_HEIGHT = 14;
const PAIR_HEIGHT = 40;
const TITLE_HEIGHT = 36;

/** The colours of the light theme can be read on a dark page too, for a viewer that ignores the query. */
const STYLE = `text { font: 12px system-ui, sans-serif; fill: #6e7781 }
.strong { font-weight: 600 }
.millrace { fill: #2f81f7 }
.flink { fill: #8c959f }
@media (prefers-color-scheme: dark) { text { fill: #9198a1 } }`;

const topOf = (pairs: readonly Pair[]): number =>
  Math.max(...pairs.flatMap(({ millrace, flink }) => [millrace, flink]));

const rateOf = (rate: number): string => `${figure(rate / 1e6)}M`;

export function textChart(pairs: readonly Pair[]): string {
  const nameWidth = Math.max(14, ...pairs.map(({ name }) => name.length));
  const top = topOf(pairs);
  const bar = (rate: number, block: string): string =>
    `${block.repeat(Math.ceil((rate / top) * TEXT_COLUMNS))} ${rateOf(rate)}`;
  return pairs
    .flatMap(({ name, millrace, flink }) => [
      `${name.padEnd(nameWidth)} Millrace ${bar(millrace, '█')}`,
      `${''.padEnd(nameWidth)} Flink    ${bar(flink, '░')}`,
    ])
    .join('\n');
}

function svgPair({ name, millrace, flink }: Pair, y: number, top: number): string {
  const bar = (kind: string, barY: number, rate: number, note: string): string => {
    const width = Math.ceil((rate / top) * LONGEST_BAR);
    return (
      `<rect class="${kind}" x="${LABEL_WIDTH}" y="${barY}" width="${width}" height="${BAR_HEIGHT}" rx="2"/>` +
      `<text x="${LABEL_WIDTH + width + 6}" y="${barY + 11}">${note}</text>`
    );
  };
  return [
    `<text x="${LABEL_WIDTH - 8}" y="${y + 19}" text-anchor="end">${name}</text>`,
    bar(
      'millrace',
      y,
      millrace,
      `Millrace ${rateOf(millrace)} <tspan class="strong">(${figure(millrace / flink)}x)</tspan>`,
    ),
    bar('flink', y + BAR_HEIGHT + 2, flink, `Flink ${rateOf(flink)}`),
  ].join('\n');
}

/** Each panel has a scale of its own. */
export function svgChart(panels: readonly Panel[]): string {
  const shapes: string[] = [];
  let y = 0;
  for (const { title, pairs } of panels) {
    shapes.push(`<text class="strong" x="8" y="${y + 22}">${title}</text>`);
    y += TITLE_HEIGHT;
    for (const pair of pairs) {
      shapes.push(svgPair(pair, y, topOf(pairs)));
      y += PAIR_HEIGHT;
    }
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y}" viewBox="0 0 ${WIDTH} ${y}" role="img">
<title>Events a second on Millrace and on Flink</title>
<style>${STYLE}</style>
${shapes.join('\n')}
</svg>
`;
}

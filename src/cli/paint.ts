import { styleText } from 'node:util';

/** Styles text that is bound for standard error. By itself, `styleText` would ask whether standard output has colours. */
export function paint(style: 'red' | 'yellow' | 'dim', text: string): string {
  const hasColors = process.stderr.isTTY && process.stderr.hasColors();
  return hasColors ? styleText(style, text, { validateStream: false }) : text;
}

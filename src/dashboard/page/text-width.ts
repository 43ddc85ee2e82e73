const context = document.createElement('canvas').getContext('2d')!;

/** The width in pixels of the widest of these texts. `style` is a CSS weight and size, such as `600 14px`. */
export function widestOf(texts: readonly string[], style: string): number {
  context.font = `${style} ${getComputedStyle(document.body).fontFamily}`;
  // The page's digits all have the same width, which a canvas cannot be told.
  return Math.ceil(Math.max(0, ...texts.map((text) => context.measureText(text.replace(/\d/g, '0')).width)));
}

const MOST_ENTRIES = 64;
const MOST_CHARACTERS = 1 << 16;

/** Keeps what was made of a few texts, such as compiled patterns. Most calls have the same text as the last. */
export function remembering<Made>(make: (text: string) => Made): (text: string) => Made {
  const known = new Map<string, Made>();
  let characters = 0;
  let lastText: string | undefined;
  let last: Made;
  return (text) => {
    if (text === lastText) return last;
    if (!known.has(text)) {
      if (known.size === MOST_ENTRIES || characters > MOST_CHARACTERS) {
        known.clear();
        characters = 0;
      }
      known.set(text, make(text));
      characters += text.length;
    }
    last = known.get(text)!;
    lastText = text;
    return last;
  };
}

/** Reads what is added to files that a split has finished: a writer may keep a renamed file open for any time. */
import type { Format } from '../../../formats/text/blocks.js';
import type { Cut } from '../file-cutter.js';
import { GrowingFile } from './growing-file.js';
import { advanced } from './identity/content.js';
import { isQuiet, withOpen } from './identity/disk-file.js';
import type { PastFiles } from './identity/past-files.js';

export class LateLines<Layout> {
  /** The cutter of each file, by its id. They are kept while any file has unread lines. */
  private readonly contents = new Map<string, GrowingFile<Layout>>();

  constructor(
    private readonly past: PastFiles,
    private readonly format: Format<unknown, Layout>,
    private readonly blockBytes: number,
  ) {}

  /** `spell` gives the path that records are said to come from. A cut that continues a line is given twice. */
  cut(spell: (path: string) => string): Cut<Layout> | undefined {
    for (const past of this.past.all) {
      const file = past.role === 'read' ? this.past.fileOf(past) : undefined;
      if (!file || (past.unreadBytes === 0 && (past.offset === 0 || file.sizeBytes <= past.offset))) continue;
      const content = this.contents.get(file.id) ?? new GrowingFile(this.format, this.blockBytes);
      this.contents.set(file.id, content);
      const cut = withOpen(file, (open) => {
        const isFinal = isQuiet(file);
        const read = (start: number, end: number): Buffer => open.read(start, end);
        const { cut, unreadBytes } = content.cut({ ...file, path: spell(file.path), isFinal, read }, past);
        if (cut?.continuesLine) return cut;
        const reading = cut ? advanced(open, past, cut.next, cut.block.bytes).reading : past;
        const seen = { unreadBytes: isFinal && !cut ? 0 : unreadBytes, modifiedMs: file.modifiedMs };
        if (cut || seen.unreadBytes !== past.unreadBytes) this.past.replace(past, { ...reading, ...seen });
        return cut;
      });
      if (cut) return cut;
    }
    this.contents.clear();
    return undefined;
  }
}

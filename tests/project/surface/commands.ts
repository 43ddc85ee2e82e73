/** The commands and flags of the command line, as its `--help` lists them. */
import { Child, MAIN, ROOT } from '../../harness/child.js';

/** A command's usage line and flags, and then the same for each command under it. Descriptions are left out. */
export async function commandsOf(...path: string[]): Promise<string[]> {
  const { stdout } = await new Child(ROOT, [process.execPath, MAIN, ...path, '--help']).ended;
  const flags = itemsUnder('Options', stdout).map((item) => {
    const choices = /choices: ("[^"]*"(?:, "[^"]*")*)/.exec(item.replace(/\s+/g, ' '))?.[1];
    return `  ${item.split(/\s{2}/)[0]}${choices === undefined ? '' : `: ${choices}`}`;
  });
  const names = itemsUnder('Commands', stdout).map((item) => item.split(' ')[0]!);
  const below = await Promise.all(names.filter((name) => name !== 'help').map((name) => commandsOf(...path, name)));
  return [/^Usage: (.*)/.exec(stdout)![1]!, ...flags, '', ...below.flat()];
}

function itemsUnder(heading: string, help: string): string[] {
  const section = help.split('\n\n').find((each) => each.startsWith(`${heading}:`));
  return section?.split(/\n {2}(?=\S)/).slice(1) ?? [];
}

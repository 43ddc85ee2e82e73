/** Every relative link in the project's pages leads to a file, and to a heading if it names one. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, ROOT } from '../harness/child.js';

const CODE_BLOCK = /^( *)```.*\n[\s\S]*?^\1```/gm;
const CODE_SPAN = /(`+).+?\1/g;
const LINK = /\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)/gm;

const proseOf = (page: string): string => readFileSync(page, 'utf8').replace(CODE_BLOCK, '');

/** The anchors that GitHub gives a page's headings. A heading that comes again gets a number. */
function anchorsOf(page: string): Set<string> {
  const anchors = new Set<string>();
  for (const [, heading] of proseOf(page).matchAll(/^#+ +(.+?) *$/gm)) {
    const text = heading!.replace(/\]\([^)]*\)/g, '').toLowerCase();
    const name = text.replace(/[^\p{L}\p{N}_ -]/gu, '').replaceAll(' ', '-');
    let anchor = name;
    for (let n = 1; anchors.has(anchor); n++) anchor = `${name}-${n}`;
    anchors.add(anchor);
  }
  return anchors;
}

function brokenLinksIn(page: string): string[] {
  const links = [...proseOf(page).replace(CODE_SPAN, '').matchAll(LINK)].map((match) => match[1] ?? match[2]!);
  return links.filter((link) => {
    if (/^[a-z]+:/.test(link)) return false;
    const [path, anchor] = link.split('#').map(decodeURIComponent);
    const target = path ? resolve(dirname(page), path) : page;
    return !existsSync(target) || (anchor !== undefined && target.endsWith('.md') && !anchorsOf(target).has(anchor));
  });
}

test('every relative link and anchor resolves', () => {
  const docs = readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' }).map((name) => `docs/${name}`);
  const { files } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as { files: string[] };
  const pages = ['README.md', ...files, ...docs].filter((name) => name.endsWith('.md'));
  expect(pages).toContain('docs/deploying.md');
  expect(pages.flatMap((page) => brokenLinksIn(join(ROOT, page)).map((link) => `${page}: ${link}`))).toEqual([]);
});

test('a missing file or heading is found out, and code is not taken for a link or a heading', () => {
  const folder = folderWith({
    'a.md': '# One\n[a](#one) [b](b.md#the-top-n-1) [c](c.md) [d](b.md#comment) [`e`](#two) `f[0](x)`\n\n[g]: g.md\n',
    'b.md': '## The `top`, N\n## The top N\n```sh\n# comment\n```\n',
  });
  expect(brokenLinksIn(join(folder, 'a.md'))).toEqual(['c.md', 'b.md#comment', '#two', 'g.md']);
});

/** The declarations that a user of the built package can reach: its exports, and the types that those mention. */
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import {
  isInterfaceDeclaration,
  isMethodSignatureDeclaration,
  isPropertySignatureDeclaration,
  type Node,
  SyntaxKind,
} from 'typescript/ast';
import { API, type Checker, ModuleKind, SymbolFlags, type Symbol as TypeSymbol } from 'typescript/sync';
import { ROOT } from '../../harness/child.js';

export interface Declared {
  readonly name: string;
  /** The entry points that export it. None, for a type that is only mentioned. */
  readonly entries: readonly string[];
  /** Without comments. */
  readonly text: string;
  /** Its own name if it is an export, and those of its options, where they have no doc comment. */
  readonly undocumented: readonly string[];
  readonly usesAny: boolean;
}

const DIST = join(ROOT, 'dist/');
const TOP_LEVEL =
  SymbolFlags.Variable | SymbolFlags.Function | SymbolFlags.Class | SymbolFlags.Interface | SymbolFlags.TypeAlias;

export function publicDeclarations(): Declared[] {
  const { exports }: { exports: Record<string, { types?: string }> } = JSON.parse(
    readFileSync(join(ROOT, 'package.json'), 'utf8'),
  );
  const files = Object.entries(exports).flatMap(([path, { types }]) =>
    types === undefined ? [] : { entry: posix.join('millrace', path), file: join(ROOT, types) },
  );
  using api = new API({ cwd: ROOT });
  const program = api.createProgram(
    files.map(({ file }) => file),
    { module: ModuleKind.NodeNext, types: [] },
  );
  const { checker } = program.getProject();

  const reached = new Map<TypeSymbol, string[]>();
  for (const { entry, file } of files) {
    for (const alias of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)!)!)) {
      const symbol = targetOf(checker, alias);
      if (alias.name !== symbol.name) throw new Error(`${entry} exports ${symbol.name} as ${alias.name}. Rename it.`);
      reached.set(symbol, [...(reached.get(symbol) ?? []), entry]);
    }
  }
  const declared: Declared[] = [];
  // The loop also meets what it adds.
  for (const [symbol, entries] of reached) {
    const statements = symbol.declarations.map((handle) => statementOf(handle.resolve()!));
    const nodes = statements.flatMap(descendantsOf);
    for (const mentioned of mentionedIn(checker, nodes)) if (!reached.has(mentioned)) reached.set(mentioned, []);
    const lacksComment = entries.length > 0 && !statements.some(hasComment);
    const bare = statements.flatMap(optionsIn).filter((option) => !hasComment(option));
    declared.push({
      name: symbol.name,
      entries,
      text: statements.map(textOf).join('\n'),
      undocumented: [
        ...(lacksComment ? [symbol.name] : []),
        ...bare.map(({ name }) => `${symbol.name}.${name.getText()}`),
      ],
      usesAny: nodes.some(({ kind }) => kind === SyntaxKind.AnyKeyword),
    });
  }
  return declared.sort((a, b) => a.name.localeCompare(b.name, 'en') || a.text.localeCompare(b.text, 'en'));
}

function targetOf(checker: Checker, symbol: TypeSymbol): TypeSymbol {
  return symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

function mentionedIn(checker: Checker, nodes: readonly Node[]): TypeSymbol[] {
  return checker
    .getSymbolAtLocation(nodes.filter(({ kind }) => kind === SyntaxKind.Identifier))
    .flatMap((symbol) => (symbol === undefined ? [] : targetOf(checker, symbol)))
    .filter(({ flags, declarations }) => {
      if (!(flags & TOP_LEVEL)) return false;
      const node = declarations[0]?.resolve();
      return node !== undefined && node.kind !== SyntaxKind.Parameter && node.getSourceFile().fileName.startsWith(DIST);
    });
}

function statementOf(node: Node): Node {
  return node.parent.kind === SyntaxKind.SourceFile ? node : statementOf(node.parent);
}

function descendantsOf(node: Node): Node[] {
  return [node, ...[...node.childrenIter()].flatMap(descendantsOf)];
}

function hasComment(node: Node): boolean {
  return node.jsDoc !== undefined && node.jsDoc.length > 0;
}

/** The members of an `...Options`, and any optional one. Those of a type that is written in place go by their owner. */
function optionsIn(statement: Node): (Node & { name: Node })[] {
  if (!isInterfaceDeclaration(statement)) return [];
  return statement.members
    .filter((member) => isPropertySignatureDeclaration(member) || isMethodSignatureDeclaration(member))
    .filter(({ postfixToken, type }) => {
      return type?.kind !== SyntaxKind.NeverKeyword && (postfixToken || statement.name.text.endsWith('Options'));
    });
}

function textOf(statement: Node): string {
  return statement
    .getText()
    .replace(/ *\/\*\*[\s\S]*?\*\/\n?/g, '')
    .replace(/^(?:export )?(?:declare )?/, '');
}

/**
 * Finds out whether a job's tsconfig maps import paths. The loader does the mapping itself, but once asked to, it reads
 * the tsconfig again for every module on every thread, and fails if it cannot. So it is asked only where there is need.
 */
import { readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, resolve } from 'node:path';
import { nearest } from '../base/nearest.js';

type Aliases = Record<string, string>;

export interface PathMapping {
  /** The nearest tsconfig.json, and then the files that it extends. An earlier one overrides a later one. */
  readonly files: readonly string[];
  /** Aliases that undo the mappings that must not hold at run time: those of the modules `own`, and those to types. */
  exceptionsFor(own: Readonly<Aliases>): Aliases;
}

interface Tsconfig {
  readonly extends?: string | string[];
  readonly compilerOptions?: { readonly baseUrl?: string; readonly paths?: Record<string, string[]> };
}

/** A string is matched whole, so that what looks like a comment or a last comma inside it is kept. */
const COMMENT = /("(?:[^"\\]|\\.)*")|\/\/.*|\/\*[\s\S]*?\*\//g;
const LAST_COMMA = /("(?:[^"\\]|\\.)*")|,(?=\s*[}\]])/g;
const DECLARATIONS = /\.d\.[cm]?ts$/;

/** Undefined if the tsconfig.json that is nearest to that module has neither `paths` nor `baseUrl`, or there is none. */
export function pathMappingOf(module: string): PathMapping | undefined {
  const configs = new Map<string, Tsconfig>();
  readChain(nearest(dirname(module), 'tsconfig.json'), configs);
  const settingOf = <Name extends 'baseUrl' | 'paths'>(name: Name) => {
    const [file, config] = [...configs].find(([, { compilerOptions }]) => compilerOptions?.[name] !== undefined) ?? [];
    const value = config?.compilerOptions?.[name];
    return value == null ? undefined : { folder: dirname(file!), value };
  };
  const [baseUrl, paths] = [settingOf('baseUrl'), settingOf('paths')];
  if (baseUrl === undefined && paths === undefined) return undefined;

  function exceptionsFor(own: Readonly<Aliases>): Aliases {
    const base = baseUrl === undefined ? paths!.folder : resolve(baseUrl.folder, baseUrl.value);
    const aliases: Aliases = {};
    for (const [pattern, targets] of Object.entries(paths?.value ?? {})) {
      const [prefix, suffix] = pattern.split('*') as [string, string?];
      for (const target of targets) {
        if (suffix === undefined && DECLARATIONS.test(target)) aliases[resolve(base, target)] = pattern;
        for (const [name, file] of prefix.startsWith('millrace') ? Object.entries(own) : []) {
          if (suffix === undefined ? name !== pattern : !name.startsWith(prefix)) continue;
          aliases[resolve(base, target.replace('*', name.slice(prefix.length)))] = file;
        }
      }
    }
    return aliases;
  }
  return { files: [...configs.keys()], exceptionsFor };
}

/** A file that is missing or malformed is left out. It is the compiler's to report, if nothing here depends on it. */
function readChain(file: string | undefined, configs: Map<string, Tsconfig>): void {
  if (file === undefined || configs.has(file)) return;
  try {
    const text = readFileSync(file, 'utf8').trim();
    const mayMap = ['"paths"', '"baseUrl"', '"extends"'].some((name) => text.includes(name));
    const config: Tsconfig = mayMap ? { ...JSON.parse(text.replace(COMMENT, '$1').replace(LAST_COMMA, '$1')) } : {};
    configs.set(file, config);
    for (const name of [config.extends ?? []].flat().reverse()) readChain(extendedFile(name, file), configs);
  } catch {}
}

function extendedFile(name: string, from: string): string | undefined {
  const isPath = name.startsWith('.') || isAbsolute(name);
  for (const candidate of [name, `${name}.json`, `${name}/tsconfig.json`]) {
    try {
      const file = isPath ? resolve(dirname(from), candidate) : createRequire(from).resolve(candidate);
      if ((isPath || file.endsWith('.json')) && statSync(file).isFile()) return file;
    } catch {} // the next spelling may exist
  }
  return undefined;
}

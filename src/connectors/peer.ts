import { MillraceError } from '../base/errors.js';

/** Loads a connector's client, which is an optional peer dependency. `install` is its name, with any version. */
export async function importPeer<Module>(
  connector: string,
  install: string,
  load: () => Promise<Module>,
): Promise<Module> {
  try {
    return await load();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const name = install.replace(/(?<!^)@.*/, '');
    // The same code is given when the client is there, and lacks a package of its own.
    if (code !== 'ERR_MODULE_NOT_FOUND' || !message.includes(`'${name}'`)) throw error;
    throw new MillraceError(`${connector} needs the package ${name}. Install it with: npm install ${install}`);
  }
}

// Runs a TypeScript file. jiti's own command would put every use of an imported name through a proxy.
import { resolve } from 'node:path';
import { createJiti } from 'jiti';

const [file] = process.argv.splice(2, 1);
await createJiti(import.meta.url, { interopDefault: false }).import(resolve(file));

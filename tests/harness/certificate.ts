import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith } from './child.js';

/** A self-signed certificate for names such as `DNS:localhost` and `IP:127.0.0.1`. `path` is its file. */
export function certificateFor(...names: string[]) {
  const folder = folderWith();
  const [path, keyPath] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const request = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=dummy'.split(' ');
  const rest = ['-addext', `subjectAltName=${names.join(',')}`, '-keyout', keyPath, '-out', path];
  execFileSync('openssl', [...request, ...rest], { stdio: 'pipe' });
  return { path, cert: readFileSync(path, 'utf8'), key: readFileSync(keyPath, 'utf8') };
}

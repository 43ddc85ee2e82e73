import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Child, ROOT } from './child.js';

test('neither a test nor a process that it starts can find real credentials', async () => {
  const { stdout } = await new Child(ROOT, [process.execPath, '-p', 'JSON.stringify(process.env)']).ended;
  for (const env of [process.env, JSON.parse(stdout)]) {
    const settings = Object.entries<string>(env).filter(([name]) => name.startsWith('AWS_'));
    const shown = settings.map(([name, value]) => [name, name.endsWith('_FILE') ? readFileSync(value, 'utf8') : value]);
    expect(Object.fromEntries(shown.filter(([, value]) => value !== 'http://127.0.0.1:1'))).toEqual({
      AWS_CONFIG_FILE: '',
      AWS_SHARED_CREDENTIALS_FILE: '',
      AWS_EC2_METADATA_DISABLED: 'true',
    });
    expect(env).toHaveProperty('AWS_EC2_METADATA_SERVICE_ENDPOINT');
    expect(env).toHaveProperty('AWS_ENDPOINT_URL_STS');
  }
});

/** Stores and writers that could take a commit away again. */
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { paimon } from 'millrace/paimon';
import { describe, expect, test } from 'vitest';
import { fault, mockS3, reply } from '../../objects/mock-s3.js';
import { editJson, setOptions } from './other-engines.js';
import { HandSink, newPath, rowsOf, writeTo } from './support.js';

const schema = { columns: { id: 'int' }, key: ['id'], options: { bucket: 1, 'write-only': true } } as const;

describe('a service that ignores If-None-Match', () => {
  async function bucket() {
    const service = { honours: true, objects: new Map<string, string>() };
    const { objects } = service;
    const { s3, seen } = await mockS3((response, request) => {
      const { pathname: key, searchParams } = new URL(request.url, 'http://127.0.0.1');
      const answer = () => {
        if (request.method === 'DELETE') return objects.delete(key) ? reply(204) : fault(404, 'NoSuchKey');
        if (request.method === 'PUT') {
          if (service.honours && request.headers['if-none-match'] && objects.has(key))
            return fault(412, 'PreconditionFailed');
          objects.set(key, request.body);
          return reply(200);
        }
        if (key !== '/lake') return objects.has(key) ? reply(200, objects.get(key)) : fault(404, 'NoSuchKey');
        const entries = [...objects.keys()]
          .map((name) => name.slice('/lake/'.length))
          .filter((name) => name.startsWith(searchParams.get('prefix')!))
          .map((name) => `<Contents><Key>${name}</Key><LastModified>2024</LastModified><Size>1</Size></Contents>`);
        return reply(200, `<ListBucketResult>${entries.join('')}</ListBucketResult>`);
      };
      answer()(response, request);
    });
    return { service, seen, tableAt: (name: string) => paimon(`s3://lake/${name}`, { ...schema, s3 }) };
  }

  test.each([
    ['a sink', (table) => writeTo(table, [])],
    ['a compaction', (table) => table.compact()],
    ['an expiry', (table) => table.expire()],
    ['a delete', (table) => table.delete({ id: 1 })],
  ])('is refused to %s and not to a reader, and nothing is left', async (_, use) => {
    const { service, seen, tableAt } = await bucket();
    await tableAt('first').create();
    service.objects.set('/lake/copy/schema/schema-0', service.objects.get('/lake/first/schema/schema-0')!);
    service.honours = false;
    seen.length = 0;
    expect(await rowsOf(tableAt('copy'))).toEqual([]);
    expect(seen.filter(({ method }) => method !== 'GET')).toEqual([]);
    await expect(use(tableAt('copy'))).rejects.toThrow(/s3:\/\/lake\/copy.*ignores If-None-Match/);
    expect(service.objects.size).toBe(2);
  });

  test('gets no new table', async () => {
    const { service, tableAt } = await bucket();
    service.honours = false;
    await expect(tableAt('new').create()).rejects.toThrow('ignores If-None-Match');
    expect(service.objects.size).toBe(0);
  });

  test('is told from one that honours it by a single probe', async () => {
    const { service, seen, tableAt } = await bucket();
    await tableAt('new').create();
    await Promise.all([tableAt('new').compact(), writeTo(tableAt('new'), [])]);
    expect(seen.filter(({ method }) => method === 'PUT')).toHaveLength(3);
    expect([...service.objects.keys()]).toEqual(['/lake/new/schema/schema-0']);
  });
});

describe('a snapshot that another writer has replaced', () => {
  /** The second snapshot becomes one that was made from the first, as a late rename leaves it. */
  async function replaced() {
    const path = newPath();
    const table = paimon(path, schema);
    const sink = new HandSink(table);
    await sink.write([{ id: 1 }]);
    const second = await sink.prepare([{ id: 2 }]);
    await sink.commit(second);
    writeFileSync(join(path, 'snapshot/snapshot-2'), readFileSync(join(path, 'snapshot/snapshot-1')));
    editJson(path, 'snapshot/snapshot-2', (snapshot) => Object.assign(snapshot, { id: 2, commitUser: 'flink' }));
    return { path, table, sink, second };
  }

  test.each([[[{ id: 3 }]], [[]]])('stops the sink at its next checkpoint, with the records %j', async (records) => {
    const { sink } = await replaced();
    await expect(sink.write(records)).rejects.toThrow(/Snapshot 2 .* has been replaced by .*'flink'/);
  });

  test('stops each later start, until its receipt is removed', async () => {
    const { path, table, second } = await replaced();
    await expect(new HandSink(table).write([{ id: 3 }])).rejects.toThrow(/lacks .* checkpoint 2/);
    const error = await new HandSink(table).commit(second).catch((thrown) => thrown);
    rmSync(join(path, /millrace\/[\w-]+/.exec(error.message)![0]));
    await new HandSink(table).commit(second);
    expect(await rowsOf(table)).toEqual([{ id: 1 }, { id: 2 }]);
  });
});

test.each([{ metastore: 'rest' }, { 'lock.enabled': 'true' }, { 'log.system': 'kafka' }])(
  'a table with %j, whose commits go through another system, can be read but not written',
  async (options) => {
    const path = newPath();
    await writeTo(paimon(path, schema), [{ id: 1 }]);
    setOptions(path, options as never);
    expect(await rowsOf(paimon(path, schema))).toEqual([{ id: 1 }]);
    await expect(writeTo(paimon(path, schema), [])).rejects.toThrow(`'${Object.keys(options)[0]}'`);
  },
);

/** A PostgreSQL server with default settings, and psql to read it with. The sinks log in as an ordinary user. */
import { execFile } from 'node:child_process';
import { appendFileSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { freePorts, HOST } from './ports.js';

export const PASSWORD = 'p@ss/w0rd#x';
const DEBIAN = '/usr/lib/postgresql';
const run = promisify(execFile);

function program(name: string): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [...versions.map((version) => join(DEBIAN, version, 'bin')), ...process.env.PATH!.split(delimiter)];
  const path = folders.map((folder) => join(folder, name)).find(existsSync);
  if (path === undefined)
    throw new Error(`These tests need ${name}. Install it with: apt-get install postgresql openssl`);
  return path;
}

export class PostgresServer {
  readonly folder = mkdtempSync(join(tmpdir(), 'millrace-postgres-'));
  /** Self-signed, for this host. */
  readonly certificate = join(this.folder, 'server.crt');
  private readonly data = join(this.folder, 'data');
  port = 0;

  get url(): string {
    return `postgres://writer:${encodeURIComponent(PASSWORD)}@${HOST}:${this.port}/shop`;
  }

  async create(changed: Record<string, string | number> = {}): Promise<void> {
    this.port = (await freePorts(1))[0]!;
    if (process.getuid?.() === 0) await run('chown', ['postgres', this.folder]);
    const key = join(this.folder, 'server.key');
    const request = `req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=${HOST}`.split(' ');
    const names = ['-addext', `subjectAltName=IP:${HOST},DNS:localhost`];
    await this.asOwner('openssl', ...request, ...names, '-keyout', key, '-out', this.certificate);
    await this.asOwner('initdb', '-D', this.data, '-U', 'postgres', '-E', 'UTF8', '--no-locale', '--no-sync');
    writeFileSync(join(this.data, 'pg_hba.conf'), `local all all trust\nhost all all ${HOST}/32 scram-sha-256\n`);
    const settings = {
      listen_addresses: HOST,
      port: this.port,
      unix_socket_directories: this.folder,
      // Not UTC, so that a time that depended on it would show.
      timezone: 'Asia/Shanghai',
      ssl: 'on',
      ssl_cert_file: this.certificate,
      ssl_key_file: key,
      ...changed,
    };
    for (const [name, value] of Object.entries(settings)) {
      appendFileSync(join(this.data, 'postgresql.conf'), `${name} = '${value}'\n`);
    }
    await this.start();
    await this.psql([`CREATE USER writer PASSWORD '${PASSWORD}'`, 'CREATE DATABASE shop OWNER writer'], 'postgres');
  }

  /** With logical replication, which the ordinary user may start. */
  async createForFollowing(changed: Record<string, string | number> = {}): Promise<void> {
    await this.create({ wal_level: 'logical', ...changed });
    await this.psql('ALTER USER writer REPLICATION', 'postgres');
  }

  async start(): Promise<void> {
    await this.asOwner('pg_ctl', 'start', '-w', '-D', this.data, '-l', join(this.folder, 'log'));
  }

  /** By default as a crash would: the next start replays its log. */
  async stop(mode: 'immediate' | 'fast' = 'immediate'): Promise<void> {
    await this.asOwner('pg_ctl', 'stop', '-w', '-m', mode, '-D', this.data);
  }

  async remove(): Promise<void> {
    await this.stop().finally(() => rmSync(this.folder, { recursive: true, force: true }));
  }

  psqlCommand(user: string = 'writer', database: string = 'shop'): string[] {
    return [program('psql'), '-XAtq', '-vON_ERROR_STOP=1', `-h${this.folder}`, `-p${this.port}`, `-U${user}`, database];
  }

  async psql(commands: string | string[], user: string = 'writer'): Promise<string> {
    const [psql, ...flags] = this.psqlCommand(user, user === 'postgres' ? 'postgres' : 'shop');
    const env = { ...process.env, PGTZ: 'UTC', PGCLIENTENCODING: 'UTF8' };
    const args = [...[commands].flat().flatMap((command) => ['-c', command]), ...flags];
    return (await run(psql!, args, { env, maxBuffer: 1 << 28 })).stdout;
  }

  async rows<Row>(query: string): Promise<Row[]> {
    return JSON.parse(await this.psql(`SELECT coalesce(json_agg(found), '[]') FROM (${query}) found`));
  }

  /** The server refuses to run as root. */
  private async asOwner(name: string, ...args: string[]): Promise<void> {
    const [command, ...rest] = [
      ...(process.getuid?.() === 0 ? ['runuser', '-u', 'postgres', '--'] : []),
      program(name),
    ];
    await run(command!, [...rest, ...args], { cwd: this.folder });
  }
}

/** Connections to a server, for the sink, the source and the lookup. */
import type { Socket } from 'node:net';
import type { Client, ClientConfig, Query, QueryResult } from 'pg';
import { unlessAborted } from '../../base/async/abort.js';
import { retryForMsOf, type Service } from '../../base/async/outage-retry.js';
import { Turns } from '../../base/async/waiting.js';
import { durationMs, MAX_TIMER_MS } from '../../base/duration.js';
import { importPeer } from '../peer.js';
import type { Session } from '../sql/database.js';
import { type Address, addressOf } from './address.js';
import { adviceOn, lacksTls, stateOf } from './errors.js';
import type { Cell, PostgresConnection } from './types.js';

type Pg = Pick<typeof import('pg'), 'Client' | 'Query'>;

/** The part of the client's connection that sends the data of a `COPY`. */
interface CopyChannel {
  sendCopyFromChunk(bytes: Buffer): void;
  endCopyFrom(): void;
}

/** The client's own parsers are global, so a job may have changed them. Each query casts its results to suit these. */
const INT4 = 23;
const JSON_TYPE = 114;
const TYPES = { getTypeParser: (oid: number) => (oid === INT4 || oid === JSON_TYPE ? JSON.parse : String) };
const AS_TEXT = { getTypeParser: () => String };
/** The server's pg_hba.conf has no line for a connection with or without TLS. */
const NOT_ADMITTED = '28000';
/** The type of the message that carries the data of a `COPY`. */
const COPY_DATA = 0x64;

export class Server {
  readonly service: Service;
  readonly timeoutMs: number;
  readonly #address: Address;

  /** `connector` is the function that the user called. */
  constructor(
    private readonly connector: string,
    options: PostgresConnection,
  ) {
    const address = addressOf(options.url, options.tls);
    this.#address = address;
    // PostgreSQL's timeouts have the same limit as Node's timers.
    this.timeoutMs = Math.min(durationMs('`timeout`', options.timeout ?? '30s', 'positive'), MAX_TIMER_MS);
    const secrets = () => [...address.secrets, process.env.PGPASSWORD];
    this.service = { name: `PostgreSQL at ${address.host}`, retryForMs: retryForMsOf(options), secrets, adviceOn };
  }

  /** Connects to the first of the URL's hosts that suits. The connection closes when the signal aborts. */
  async connect(signal: AbortSignal, use: 'queries' | 'replication' = 'queries'): Promise<Connection> {
    const pg = await importPeer(this.connector, 'pg', () => import('pg'));
    const { servers, wanted } = this.#address;
    let failure: unknown;
    for (const server of servers) {
      try {
        const config = { ...server, ...(use === 'replication' && { replication: 'database' }) };
        const connection = await this.negotiate(pg, config, signal);
        if (wanted === undefined || (await connection.query(`SELECT WHERE ${wanted}`)).length > 0) return connection;
        connection.close();
        failure = new Error('no host is of the kind that target_session_attrs asks for');
      } catch (error) {
        if (adviceOn(error) !== undefined) throw error;
        failure = error;
      }
    }
    throw failure;
  }

  private async negotiate(pg: Pg, config: ClientConfig, signal: AbortSignal): Promise<Connection> {
    const isSocket = (config.host ?? process.env.PGHOST)?.startsWith('/');
    let refusal: unknown;
    for (const ssl of isSocket ? [false] : this.#address.tlsChoices()) {
      signal.throwIfAborted();
      const defaults = { fallback_application_name: 'millrace', connectionTimeoutMillis: this.timeoutMs };
      const keepAlive = { keepAlive: true, keepAliveInitialDelayMillis: 30_000 };
      const client = new pg.Client({ ...defaults, ...config, ...keepAlive, ssl, types: TYPES });
      const connection = new Connection(pg, client, this.timeoutMs, signal);
      try {
        await unlessAborted(client.connect(), signal);
        return connection;
      } catch (error) {
        connection.close();
        if (!lacksTls(error) && stateOf(error) !== NOT_ADMITTED) throw error;
        if (refusal === undefined || lacksTls(refusal)) refusal = error;
      }
    }
    throw refusal;
  }
}

export class Connection implements Session {
  isOpen = true;
  private readonly turns = new Turns();

  constructor(
    private readonly pg: Pg,
    private readonly client: Client,
    private readonly timeoutMs: number,
    private readonly signal: AbortSignal,
  ) {
    client.on('error', this.close);
    signal.addEventListener('abort', this.close);
  }

  get socket(): Socket {
    return this.client.connection.stream as Socket;
  }

  async query<Row>(text: string, values: readonly string[] = []): Promise<Row[]> {
    return (await this.run({ text, values: [...values] })).rows;
  }

  /** The rows of the last statement of `text`. */
  async cells(text: string): Promise<Cell[][]> {
    return (await this.run({ text, rowMode: 'array', types: AS_TEXT })).rows;
  }

  /** Resolves once the bytes are on their way. They must not change until the server has `taken` them. */
  copyIn(text: string, bytes: Buffer): Promise<{ readonly taken: Promise<void> }> {
    return new Promise((resolve, reject) => {
      const handleCopyInResponse = (channel: CopyChannel): void => {
        // The client's own method would first copy the bytes to new memory.
        const head = Buffer.alloc(5, COPY_DATA);
        head.writeUInt32BE(4 + bytes.length, 1);
        this.socket.cork();
        this.socket.write(head);
        this.socket.write(bytes);
        channel.endCopyFrom();
        this.socket.uncork();
        resolve({ taken });
      };
      const taken = this.submit(text, { handleCopyInResponse, query_timeout: this.timeoutMs });
      taken.catch(reject);
    });
  }

  /** Runs a statement that sends data, with no time limit. The client uses a chunk's memory again after the call. */
  copyOut(text: string, onChunk: (chunk: Buffer) => void, onReplicationStart?: () => void): Promise<void> {
    if (onReplicationStart) this.client.connection.once('replicationStart', onReplicationStart);
    return this.submit(text, { handleCopyData: ({ chunk }: { chunk: Buffer }) => onChunk(chunk) });
  }

  /** Only while the server streams its log. */
  reply(bytes: Buffer): void {
    (this.client.connection as unknown as CopyChannel).sendCopyFromChunk(bytes);
  }

  keepProcessAlive(keeps: boolean): void {
    this.socket[keeps ? 'ref' : 'unref']();
  }

  readonly close = (): void => {
    this.isOpen = false;
    this.signal.removeEventListener('abort', this.close);
    // `end` says goodbye, and would then wait for a server that may be silent.
    this.client.end().catch(() => {});
    this.socket.destroy();
  };

  private run(query: { text: string } & Record<string, unknown>): Promise<QueryResult> {
    const timed = { ...query, query_timeout: this.timeoutMs };
    return this.turns.take(async () => [await this.client.query(timed)].flat().at(-1)!);
  }

  private submit(text: string, handlers: object): Promise<void> {
    return new Promise((resolve, reject) => {
      const query: Query = new this.pg.Query(text, (error) => (error ? reject(error) : resolve()));
      this.client.query(Object.assign(query, handlers));
    });
  }
}

/** A statement that lifts those limits on the length of a statement or a transaction that the server's version has. */
export function withoutTimeLimits(scope: 'session' | 'transaction'): string {
  return `SELECT set_config(name, '0', ${scope === 'transaction'}) FROM pg_settings
    WHERE name IN ('statement_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout');`;
}

/** Text as a literal of SQL, for the statements that take no parameters. No setting of the server changes its meaning. */
export function literal(text: string): string {
  return `E'${text.replace(/['\\]/g, '$&$&')}'`;
}

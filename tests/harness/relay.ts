import { once } from 'node:events';
import { type AddressInfo, connect, type Server } from 'node:net';
import type { Duplex } from 'node:stream';
import { onTestFinished } from 'vitest';

/** Listens on loopback until the test ends, and returns the port. */
export async function listening(server: Server): Promise<number> {
  server.on('connection', (socket) => sockets.add(socket));
  const sockets = new Set<Duplex>();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return (server.address() as AddressInfo).port;
}

/** Joins `socket` to a port on loopback, until either side closes. */
export function relay(socket: Duplex, port: number | string): void {
  const onward = connect(Number(port), '127.0.0.1');
  const close = (): void => {
    socket.destroy();
    onward.destroy();
  };
  socket.on('error', close).on('close', close).pipe(onward).on('error', close).pipe(socket);
}

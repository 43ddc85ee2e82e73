// Preloaded into a server that is given port 0, so that whoever started it learns its port and never has to guess one.
import { Server } from 'node:net';

const { listen } = Server.prototype;
Server.prototype.listen = function (...args) {
  // A job also listens, on a local socket.
  this.once('listening', () => this.address().port && console.error(JSON.stringify({ port: this.address().port })));
  return listen.apply(this, args);
};

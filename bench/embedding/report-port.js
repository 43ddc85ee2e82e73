// Preloaded into a server that is given port 0, so that whoever started it learns its port and never has to guess one.
import { Server } from 'node:net';

const { listen } = Server.prototype;
Server.prototype.listen = function (...args) {
  this.once('listening', () => console.error(JSON.stringify({ port: this.address().port })));
  return listen.apply(this, args);
};

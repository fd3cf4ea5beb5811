// The least that any agent must do to know which request a call belongs to: a store for each request.
const { AsyncLocalStorage } = require('node:async_hooks');
const { Server } = require('node:http');

const store = new AsyncLocalStorage();
const { emit } = Server.prototype;
Server.prototype.emit = function (...args) {
  return args[0] === 'request' ? store.run({}, () => emit.apply(this, args)) : emit.apply(this, args);
};

// The least that any agent must do to know which request a call belongs to: a store for each request.
const { AsyncLocalStorage } = require('node:async_hooks');
const { subscribe } = require('node:diagnostics_channel');
const { Agent, Server } = require('node:http');

const store = new AsyncLocalStorage();
const { emit } = Server.prototype;
Server.prototype.emit = function (...args) {
  return args[0] === 'request' ? store.run({}, () => emit.apply(this, args)) : emit.apply(this, args);
};

// With FLOOR=traceparent, also the least that any tracer must do, sampled or not: a header with a new id on each call.
if (process.env.FLOOR === 'traceparent') {
  let id = 1e15;
  const traceparent = () => `00-4bf92f3577b34da6a3ce929d0e0e4736-${id++}-00`;
  const { addRequest } = Agent.prototype;
  Agent.prototype.addRequest = function (request, options) {
    request.setHeader('traceparent', traceparent());
    addRequest.call(this, request, options);
  };
  subscribe('undici:request:create', ({ request }) => request.addHeader('traceparent', traceparent()));
}

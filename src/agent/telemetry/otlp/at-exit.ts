// Nothing asynchronous runs during `exit`, so the last batches leave from a thread that the exit waits for.
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import type { Destination } from './destination.js';

/** From when the collector's name is resolved. */
const ANSWER_MS = 1000;
/** For a thread that cannot even start, or a name that is never resolved. */
const MAX_WAIT_MS = 10_000;

/** Text, because a bundled application has no file of ours to run, and a bundler rewrites functions. */
const PROGRAM = `
const { destination, bodies, port, done } = require('node:worker_threads').workerData;
const { protocol, url, socketPath, headers, tls } = destination;

const overHttp = (body) => new Promise((resolve, reject) =>
  require(url.startsWith('https:') ? 'node:https' : 'node:http')
    .request(url, { method: 'POST', headers, ...tls }, ({ statusCode }) =>
      statusCode < 300 ? resolve() : reject(new Error('it answered ' + statusCode)))
    .on('error', reject)
    .end(body));

const overGrpc = (body) => new Promise((resolve, reject) => {
  const check = ({ 'grpc-status': code }) =>
    code && (code === '0' ? resolve() : reject(new Error('it answered gRPC status ' + code)));
  const createConnection = socketPath && (() => require('node:net').connect(socketPath));
  require('node:http2').connect(url, { ...tls, createConnection }).on('error', reject)
    .request({ ...headers, ':method': 'POST', ':path': new URL(url).pathname })
    .on('response', check).on('trailers', check).on('error', reject).resume().end(body);
});

function finish(cause) {
  port.postMessage(cause);
  Atomics.store(done, 0, 1);
  Atomics.notify(done, 0);
}
Promise.all(bodies.map(protocol === 'grpc' ? overGrpc : overHttp)).then(
  () => finish(''),
  (error) => finish(error.message || error.code),
);
require('node:dns').lookup(new URL(url).hostname.replace(/[[\\]]/g, ''), () =>
  setTimeout(finish, ${ANSWER_MS}, 'no answer in ${ANSWER_MS} ms'));`;

/** Blocks until the collector has answered. Gives the cause if the batches did not arrive. */
export function sendAtExit(destination: Destination, bodies: Uint8Array[]): string | undefined {
  const { port1, port2: port } = new MessageChannel();
  const done = new Int32Array(new SharedArrayBuffer(4));
  new Worker(PROGRAM, {
    eval: true,
    workerData: { destination, bodies, port, done },
    transferList: [port],
    // The thread must not load the agent, or whatever else the application preloads.
    execArgv: [],
    env: { ...process.env, NODE_OPTIONS: '' },
  }).on('error', () => {});
  Atomics.wait(done, 0, 0, MAX_WAIT_MS);
  return (
    (receiveMessageOnPort(port1)?.message ?? 'the last export could not start, or find its host') || undefined
  );
}

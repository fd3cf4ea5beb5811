// Each HTTP client, with its own retries off, making one request and describing all that its application can see.
import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { isNativeError } from 'node:util/types';
import axios from 'axios';
import got from 'got';
import ky from 'ky';
import * as undici from 'undici';

const MARK = 'stormgauge-denied';
const signalOf = (timeoutMs) => timeoutMs && AbortSignal.timeout(timeoutMs);

function describeError(error) {
  const links = [error, error?.cause, error?.cause?.cause].filter(Boolean);
  const errors = links.map((link) => [
    link.constructor.name,
    link.name,
    link.code,
    link.message,
    isNativeError(link),
  ]);
  return { errors, mark: links.find((link) => link.stormgauge)?.stormgauge.reason };
}

async function describeResponse(head, pairs, read) {
  const { [MARK]: mark, ...headers } = Object.fromEntries(pairs);
  const body = await read().then(
    (bytes) => Buffer.from(bytes).toString('base64'),
    (error) => describeError(error).errors,
  );
  return { ...head, headers, body, mark };
}

function ofFetch(response) {
  const { status, statusText, ok, url, type, redirected, headers } = response;
  const head = { status, statusText, ok, url, type, redirected, isResponse: response instanceof Response };
  return describeResponse(head, headers, () => response.arrayBuffer());
}

const viaUndici =
  (dispatcher) =>
  async (url, { method, body, headers, timeoutMs }) => {
    const response = await undici.request(url, {
      dispatcher,
      method,
      body,
      headers,
      signal: signalOf(timeoutMs),
    });
    return describeResponse({ status: response.statusCode }, Object.entries(response.headers), () =>
      response.body.arrayBuffer(),
    );
  };

const CLIENTS = {
  fetch: (url, { timeoutMs, ...init }) => fetch(url, { ...init, signal: signalOf(timeoutMs) }).then(ofFetch),
  ky: (url, { timeoutMs, ...init }) =>
    ky(url, { ...init, retry: 0, timeout: timeoutMs ?? false, throwHttpErrors: false }).then(ofFetch),
  undici: viaUndici(new undici.Agent()),
  // An interceptor turns every handler into one of the newer generation.
  'undici with an interceptor': viaUndici(
    new undici.Agent().compose((next) => (options, handler) => next(options, handler)),
  ),
  'undici.fetch': (url, { timeoutMs, ...init }) =>
    undici.fetch(url, { ...init, signal: signalOf(timeoutMs) }).then(ofFetch),
  async 'node:http'(url, { method, body, headers, timeoutMs }) {
    const sent = request(url, { method, headers, timeout: timeoutMs });
    if (timeoutMs) sent.on('timeout', () => sent.destroy(new RangeError('Too slow.')));
    const [response] = await once(sent.on('error', () => {}).end(body), 'response');
    const head = { status: response.statusCode, statusText: response.statusMessage };
    return describeResponse(head, Object.entries(response.headers), () => buffer(response));
  },
  async axios(url, { method, body: data, headers, timeoutMs: timeout }) {
    const options = { proxy: false, responseType: 'arraybuffer', validateStatus: null };
    const response = await axios({ url, method, data, headers, timeout, ...options });
    const head = { status: response.status, statusText: response.statusText };
    return describeResponse(head, response.headers, async () => response.data);
  },
  async got(url, { timeoutMs, ...options }) {
    const quiet = { retry: { limit: 0 }, throwHttpErrors: false, timeout: { request: timeoutMs } };
    const response = await got(url, { ...options, ...quiet });
    const head = { status: response.statusCode, statusText: response.statusMessage };
    return describeResponse(head, Object.entries(response.headers), async () => response.rawBody);
  },
};

globalThis.see = (client, url, options = {}) => CLIENTS[client](url, options).catch(describeError);

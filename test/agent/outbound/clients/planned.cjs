// Builds a client's arguments in the forms that a plan names, makes the call, and then changes the arguments, as a
// loop that reuses them would. The call is made twice, so that the second follows a failure.
const { once } = require('node:events');
const http = require('node:http');
const { Readable } = require('node:stream');

const HEADERS = {
  none: () => undefined,
  object: (value) => ({ 'X-A': value }),
  inherited: (value) => Object.create({ 'X-A': value }),
  pairs: (value) => [['X-A', value]],
  flat: (value) => ['X-A', value, 'X-B', 'b'],
  Map: (value) => new Map([['X-A', value]]),
  Headers: () => new Headers({ 'X-A': 'a' }),
  iterator: (value) => [['X-A', value]].values(),
  'iterable once': (value) => {
    const pairs = [['X-A', value]].values();
    return { [Symbol.iterator]: () => pairs };
  },
  odd: (value) => ['X-A', value, 'X-B'],
  text: () => 'X-A: a',
};

const BODIES = {
  none: () => undefined,
  text: () => 'péché',
  bytes: () => new Uint8Array([0, 65, 66, 0]).subarray(1, 3),
  stream: () => Readable.from([Buffer.from('ab')]),
  number: () => 7,
};

const OPTIONS = {
  plain: (fields) => fields,
  frozen: (fields) => Object.freeze({ ...fields }),
  inherited: (fields) => Object.create(fields),
  'no prototype': (fields) => Object.assign(Object.create(null), fields),
  hidden: (fields) =>
    Object.create(
      Object.prototype,
      Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, { value }])),
    ),
  getters(fields) {
    class Options {
      #fields = fields;
      static {
        for (const name in fields)
          Object.defineProperty(Options.prototype, name, {
            get() {
              return this.#fields[name];
            },
          });
      }
    }
    return new Options();
  },
};

const INPUTS = {
  text: (url) => url,
  URL: (url) => new URL(url),
  Request: (url) => new Request(url, { headers: { 'X-C': 'c' } }),
  'Request with a body': (url) => new Request(url, { method: 'POST', body: 'first' }),
  object: (url) => ({ toString: () => url }),
};

/** Each starts its call before it first waits. */
const SEND = {
  async fetch(url, plan, fields) {
    const response = await fetch(
      INPUTS[plan.input](url),
      OPTIONS[plan.options](Object.assign(fields, { duplex: 'half' })),
    );
    return [response.status, (await response.text()).slice(0, 6)];
  },
  async undici(url, plan, fields) {
    const undici = require('undici');
    const { origin, pathname: path } = new URL(url);
    const dispatcher =
      plan.dispatcher === 'Agent' ? new undici.Agent() : new (undici[plan.dispatcher] ?? undici.Pool)(origin);
    const outer =
      plan.dispatcher === 'composed' ? dispatcher.compose(undici.interceptors.dump()) : dispatcher;
    try {
      const response = await outer.request(OPTIONS[plan.options](Object.assign(fields, { origin, path })));
      await response.body.dump();
      return response.statusCode;
    } finally {
      await dispatcher.destroy();
    }
  },
  async 'node:http'(url, plan, fields) {
    const request = http.request(url, OPTIONS[plan.options](fields));
    try {
      if (plan.body === 'stream') fields.body.pipe(request);
      else request.end(fields.body);
    } catch (error) {
      request.on('error', () => {}).destroy();
      throw error;
    }
    const [response] = await once(request, 'response');
    await once(response.resume(), 'end');
    return response.statusCode;
  },
};

globalThis.sendPlanned = async ({ client, url, plan }) => {
  const results = [];
  while (results.length < 2) {
    const headers = HEADERS[plan.headers](plan.value);
    const fields = { method: plan.method, headers, body: BODIES[plan.body]() };
    const result = SEND[client](`${url}/planned`, plan, fields);
    Object.assign(fields, { method: 'PATCH', headers: { 'X-Late': '1' }, body: 'late' });
    if (plan.headers === 'object') headers['X-A'] = 'late';
    results.push(await result.catch(({ name, code, message, cause }) => [name, code, message, cause?.code]));
  }
  return results;
};

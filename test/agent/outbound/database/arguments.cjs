// Calls a SQL driver's `query` with arguments of any form, and gives all that the application could see of it.
const host = '127.0.0.1';

const CLIENTS = {
  'pg client': async (port) => {
    const client = new (require('pg').Client)({ host, port, user: 'postgres' });
    await client.connect();
    return client;
  },
  'pg pool': (port) => new (require('pg').Pool)({ host, port, user: 'postgres' }),
  'mysql2 connection': (port) => require('mysql2').createConnection({ host, port }),
  'mysql2 pool': (port) => require('mysql2').createPool({ host, port }),
};

const FIRST = {
  text: ({ text }) => text,
  object: (fields) => fields,
  frozen: (fields) => Object.freeze(fields),
  inherited: (fields) => Object.create(fields),
  // As a tagged template's class gives them.
  getters: (fields) =>
    Object.create(
      Object.defineProperties(
        {},
        Object.fromEntries(Object.keys(fields).map((key) => [key, { get: () => fields[key] }])),
      ),
    ),
  empty: () => ({}),
  nothing: () => null,
};

exports.FORMS = Object.keys(FIRST);

exports.call = async (name, port, cases) => {
  const client = await CLIENTS[name](port);
  const seen = [];
  for (const { form, isValid, values, callback } of cases) {
    const events = [];
    const text = `${isValid ? 'select' : 'selec'} ${name.startsWith('pg') ? '$1::text' : '?'} as a`;
    await new Promise((resolve) => {
      const done = (error, result) =>
        resolve(events.push(error ? [error.name, error.code, error.message] : (result.rows ?? result)));
      const fields = {
        text,
        sql: text,
        ...(values === 'inside' && { values: ['v'] }),
        ...(callback === 'inside' && { callback: done }),
      };
      const first = FIRST[form](fields);
      const args = [
        first,
        ...({ second: [['v']], undefined: [undefined], text: ['v'] }[values] ?? []),
        ...(callback === 'last' ? [done] : []),
      ];
      try {
        const returned = client.query(...args);
        events.push(returned?.constructor.name, Object.keys(Object(first)));
        if (returned instanceof Promise) returned.then((result) => done(undefined, result), done);
        else if (callback !== 'last') returned?.on('error', done).on('end', resolve);
      } catch (error) {
        done({ ...error, name: `thrown ${error.name}`, message: error.message });
      }
    });
    seen.push([...events]);
  }
  return seen;
};

// Each database driver behind one interface. `read` and `write` work; `wrong` is the application's mistake; `fail`
// meets a fault of the server's own, whose error may quote the value. `transaction` runs `work` with a read of its own
// before and after. With `isHasty`, a client fails at once while its server is down, where by default it would wait.
const host = '127.0.0.1';
const BUSY = "return redis.error_reply('BUSY ' .. ARGV[1])";
const ignore = () => {};

const postgresDriver = (query, rest) => ({
  read: (value) => query('select $1::text', value),
  write: (value) => query('insert into notes values ($1)', value),
  wrong: (value) => query('select $1::int', value),
  fail: (value) => query('select fail($1)', value),
  ...rest,
});

async function pgTransaction(client, work) {
  await client.query('begin');
  await client.query('select $1::text', ['before']);
  await work();
  await client.query('select $1::text', ['after']);
  await client.query('commit');
}

exports['pg client'] = async (port) => {
  const client = new (require('pg').Client)({ host, port, user: 'postgres' }).on('error', ignore);
  await client.connect();
  return postgresDriver((text, value) => client.query(text, [value]), {
    transaction: (work) => pgTransaction(client, work),
    close: () => client.end(),
  });
};

exports['pg pool'] = async (port) => {
  const open = () => new (require('pg').Pool)({ host, port, user: 'postgres' }).on('error', ignore);
  const pool = open();
  const client = (await open().connect()).on('error', ignore);
  return postgresDriver((text, value) => pool.query(text, [value]), {
    transaction: (work) => pgTransaction(client, work),
    checkOut: () => pool.connect(),
    close: () => pool.end(),
  });
};

exports['postgres.js'] = async (port) => {
  const { default: postgres } = await import('postgres');
  const sql = postgres({ host, port, user: 'postgres', backoff: () => 0 });
  return postgresDriver((text, value) => sql.unsafe(text, [value]).execute(), {
    transaction: (work) =>
      sql.begin(async (inside) => {
        await inside`select ${'before'}::text`;
        await work();
        await inside`select ${'after'}::text`;
      }),
    close: () => sql.end(),
  });
};

// Older versions of mysql2 make a new error for a promise, and leave a denial's mark behind. Callbacks have it.
const viaCallback =
  (client, method) =>
  (...args) =>
    new Promise((resolve, reject) =>
      client[method](...args, (error, result) => (error ? reject(error) : resolve(result))),
    );

const TIME_LIMIT = 'set max_statement_time = 0.01';

const mysqlDriver = (client, connection, limited) => ({
  read: (value) => viaCallback(client, 'execute')('select ?', [value]),
  write: (value) => viaCallback(client, 'query')('insert into notes values (?)', [value]),
  wrong: (value) => viaCallback(client, 'query')('select ? from absent', [value]),
  fail: (value) =>
    viaCallback(limited, 'query')('select ? from seq_1_to_999999999999 where seq % 7 = 8', [value]),
  async transaction(work) {
    await connection.beginTransaction();
    await connection.query('select ?', ['before']);
    await work();
    await connection.execute('select ?', ['after']);
    await connection.commit();
  },
  checkOut: viaCallback(client, 'getConnection'),
  close: () => client.promise().end(),
});

exports['mysql2 pool'] = async (port) => {
  const open = () => require('mysql2').createPool({ host, port, database: 'shop' });
  const limited = open().on('connection', (connection) => connection.query(TIME_LIMIT));
  await limited.promise().query('do 1');
  return mysqlDriver(open(), await open().promise().getConnection(), limited);
};

exports['mysql2 connection'] = async (port) => {
  const open = () => require('mysql2/promise').createConnection({ host, port, database: 'shop' });
  const [connection, limited] = [await open(), await open()];
  await limited.query(TIME_LIMIT);
  return mysqlDriver(connection.connection, connection, limited.connection);
};

exports.mongodb = async (port, isHasty) => {
  const client = new (require('mongodb').MongoClient)(`mongodb://${host}:${port}`, {
    directConnection: true,
    ...(isHasty && { serverSelectionTimeoutMS: 30, minHeartbeatFrequencyMS: 10, retryReads: false }),
  });
  // A busy machine may need more than 30 ms for the first handshake.
  if (isHasty) while (!(await client.connect().catch(ignore)));
  else await client.connect();
  const notes = client.db('shop').collection('notes');
  return {
    client,
    notes,
    read: (value) => notes.findOne({ value }),
    write: (value) => notes.insertOne({ value }),
    wrong: (value) => notes.findOne({ $wrong: value }),
    // A fail point makes every `distinct` fail, and does not quote the value.
    fail: (value) => notes.distinct('value', { value: new RegExp(value) }),
    transaction: (work) =>
      client.withSession((session) =>
        session.withTransaction(async () => {
          await notes.findOne({ value: 'before' }, { session });
          await work();
          await notes.findOne({ value: 'after' }, { session });
        }),
      ),
    close: () => client.close(),
  };
};

const redisDriver = (client, fail) => ({
  read: (value) => client.get(value),
  write: (value) => client.set('note', value),
  wrong: (value) => client.expire('note', value),
  fail,
  async transaction(work) {
    await client.watch('watched');
    await client.get('before');
    await work();
    await client.multi().get('after').exec();
  },
  close: () => client.quit(),
});

exports.ioredis = async (port, isHasty) => {
  const options = { lazyConnect: true, enableOfflineQueue: !isHasty, retryStrategy: () => 20 };
  const client = new (require('ioredis'))(port, host, options).on('error', ignore);
  const isReady = new Promise((resolve) => client.once('ready', resolve));
  await Promise.all([client.connect(), isReady]);
  return redisDriver(client, (value) => client.eval(BUSY, 0, value));
};

exports['node-redis'] = async (port, isHasty, name = 'redis') => {
  const socket = { host, port, reconnectStrategy: () => 20 };
  const client = require(name).createClient({ socket, disableOfflineQueue: isHasty });
  await client.on('error', ignore).connect();
  return redisDriver(client, (value) => client.eval(BUSY, { arguments: [value] }));
};

exports['node-redis 4'] = (port, isHasty) => exports['node-redis'](port, isHasty, 'redis4');

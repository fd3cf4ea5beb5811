// Each database driver behind one interface. `read` and `write` work; `wrong` is the application's mistake; `fail`
// meets a fault of the server's own, every time. `transaction` runs `work` with a read of its own before and after.
const host = '127.0.0.1';
const BUSY = "return redis.error_reply('BUSY ' .. ARGV[1])";

const sqlDriver = (query, transaction) => ({
  read: (value) => query('select $1::text', value),
  write: (value) => query('insert into notes values ($1)', value),
  wrong: (value) => query('select $1::int', value),
  fail: (value) => query('select fail($1)', value),
  transaction,
});

exports.pg = async (port) => {
  const client = new (require('pg').Client)({ host, port, user: 'postgres' });
  await client.connect();
  const driver = sqlDriver(
    (text, value) => client.query(text, [value]),
    async (work) => {
      await client.query('begin');
      await driver.read('before');
      await work();
      await driver.read('after');
      await client.query('commit');
    },
  );
  return driver;
};

exports['postgres.js'] = async (port) => {
  const { default: postgres } = await import('postgres');
  const sql = postgres({ host, port, user: 'postgres' });
  return sqlDriver(
    (text, value) => sql.unsafe(text, [value]).execute(),
    (work) =>
      sql.begin(async (inside) => {
        await inside`select ${'before'}::text`;
        await work();
        await inside`select ${'after'}::text`;
      }),
  );
};

const mysqlDriver = (run, slow, connection) => ({
  run,
  read: (value) => run('select ?', [value]),
  write: (value) => run('insert into notes values (?)', [value]),
  wrong: (value) => run('select ? from absent', [value]),
  fail: (value) => slow('select ? from seq_1_to_999999999999 where seq % 7 = 8', [value]),
  async transaction(work) {
    await connection.beginTransaction();
    await connection.query('select ?', ['before']);
    await work();
    await connection.execute('select ?', ['after']);
    await connection.commit();
  },
});
const HASTY = 'set max_statement_time = 0.01';

exports['mysql2 pool'] = async (port) => {
  const [pool, hasty] = [1, 2].map(() =>
    require('mysql2/promise').createPool({ host, port, database: 'shop' }),
  );
  hasty.on('connection', (connection) => connection.query(HASTY));
  await hasty.query('do 1');
  return mysqlDriver(pool.execute.bind(pool), hasty.query.bind(hasty), await pool.getConnection());
};

exports['mysql2 connection'] = async (port) => {
  const open = () => require('mysql2/promise').createConnection({ host, port, database: 'shop' });
  const [connection, hasty] = [await open(), await open()];
  await hasty.query(HASTY);
  return mysqlDriver(connection.query.bind(connection), hasty.execute.bind(hasty), connection);
};

exports.mongodb = async (port) => {
  const client = new (require('mongodb').MongoClient)(`mongodb://${host}:${port}`, {
    directConnection: true,
  });
  await client.connect();
  const notes = client.db('shop').collection('notes');
  return {
    client,
    read: (value) => notes.findOne({ value }),
    write: (value) => notes.insertOne({ value }),
    wrong: (value) => notes.findOne({ $wrong: value }),
    // A fail point makes every `distinct` fail.
    fail: (value) => notes.distinct('value', { value: new RegExp(value) }),
    transaction: (work) =>
      client.withSession((session) =>
        session.withTransaction(async () => {
          await notes.findOne({ value: 'before' }, { session });
          await work();
          await notes.findOne({ value: 'after' }, { session });
        }),
      ),
  };
};

const redisDriver = (client, fail) => ({
  client,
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
});

exports.ioredis = (port) => {
  const client = new (require('ioredis'))(port, host).on('error', () => {});
  return redisDriver(client, (value) => client.eval(BUSY, 0, value));
};

exports['node-redis'] = async (port, name = 'redis') => {
  const client = require(name).createClient({ url: `redis://${host}:${port}` });
  await client.on('error', () => {}).connect();
  return redisDriver(client, (value) => client.eval(BUSY, { arguments: [value] }));
};

exports['node-redis 4'] = (port) => exports['node-redis'](port, 'redis4');

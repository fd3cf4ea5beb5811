// The less usual ways to use each driver. Each gives what an application would see.
const { once } = require('node:events');

const host = '127.0.0.1';
const told = (promise) => promise.then(undefined, ({ name, code, message }) => ({ name, code, message }));
const all = async (iterable) => {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
};

exports.postgresql = async (port) => {
  const { default: postgres } = await import('postgres');
  const sql = postgres({ host, port, user: 'postgres', max: 2 });
  const rows = [];
  await sql`select generate_series(1, 2) as n`.forEach((row) => void rows.push(row));
  const reserved = await sql.reserve();
  const news = new Promise((resolve) => sql.listen('news', resolve, () => sql.notify('news', 'hello')));
  const seen = [
    rows,
    await all(sql`select generate_series(1, 3) as n`.cursor(2)),
    await sql`select ${1}::int as ${sql('one')} ${sql`, 2 as two`}`.values(),
    await sql.batch([sql`select 1 as a`, sql`select 2 as b`]),
    await sql`select 1; select 2`.simple(),
    (await sql`select ${1}::int`.describe()).types,
    String(await all(await sql`copy (select 1) to stdout`.readable())),
    await told(sql`select ${undefined}`),
    await told(sql`select pg_sleep(30)`.signal(AbortSignal.timeout(20))),
    await told(sql.begin((inside) => inside.savepoint((deeper) => deeper`select 1/0`))),
    await reserved`select 3 as c`,
    await news,
  ];
  reserved.release();
  await sql.end();
  return [...seen, await told(sql`select 1`).then(({ code }) => code)];
};

exports.mysql = async (port) => {
  const mysql = require('mysql2');
  const options = { host, port, database: 'shop', multipleStatements: true, namedPlaceholders: true };
  const [connection, pool] = [
    mysql.createConnection(options),
    mysql.createPool({ ...options, connectionLimit: 2 }),
  ];
  const answer = (send) =>
    new Promise((resolve) => send((error, rows) => resolve(error?.code ?? error?.message ?? rows)));
  const seen = [];
  for (const client of [connection, pool]) {
    seen.push(
      await all(client.query('select * from seq_1_to_2').stream()),
      await answer((done) => client.query({ sql: 'select :a as a', values: { a: 1 } }, done)),
      await answer((done) => client.query('select 1; select 2', done)),
      await answer((done) => client.execute('select 1 as one', done)),
      await answer((done) => client.execute('selec', [], done)),
      await told(client.promise().execute('select ?', [undefined])),
      await Promise.all(
        [1, 2, 3, 4, 5].map((n) => answer((done) => client.query('select ? as n', [n], done))),
      ),
    );
    const command = client.query('select ?', [1], () => {});
    await once(command, 'end');
    seen.push(command.sql);
  }
  seen.push(await answer((done) => connection.query(mysql.createQuery('select 4 as n', done))));
  await Promise.all([connection.promise().end(), pool.promise().end()]);
  return [...seen, await answer((done) => pool.query('select 1', done))];
};

exports.mongodb = async (port) => {
  const client = new (require('mongodb').MongoClient)(`mongodb://${host}:${port}`);
  const items = client.db('shop').collection('items');
  await items.deleteMany({});
  const seen = [
    (await items.insertMany([1, 2, 3].map((_id) => ({ _id })))).insertedIds,
    await items.find().batchSize(1).toArray(),
    await all(items.aggregate([{ $count: 'n' }]).stream()),
    (await items.bulkWrite([{ updateOne: { filter: { _id: 1 }, update: { $set: { a: 1 } } } }]))
      .modifiedCount,
    await items.findOneAndDelete({ _id: 2 }),
    await told(items.insertOne({ _id: 1 })),
    await told(items.findOne({}, { signal: AbortSignal.abort(new Error('mine')) })),
  ];
  await client.close();
  return [...seen, await told(items.findOne())];
};

exports.redis = async (port) => {
  const { createClient, createClientPool, defineScript, RESP_TYPES } = require('redis');
  const twice = defineScript({ SCRIPT: `return 2 --${Math.random()}`, NUMBER_OF_KEYS: 0, parseCommand() {} });
  const options = { socket: { host, port }, database: 3 };
  const client = await createClient({ ...options, scripts: { twice } }).connect();
  const [listener, pool] = [await client.duplicate().connect(), createClientPool(options)];
  await Promise.all([pool.connect(), client.flushDb()]);
  const news = new Promise((resolve) =>
    listener.subscribe('news', resolve).then(() => client.publish('news', 'hello')),
  );
  const seen = [
    await client.multi().set('a', 1).incr('a').exec(),
    await client.multi().rPush('jobs', 'job').get('a').execAsPipeline(),
    await client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer }).get('a'),
    await client.twice(),
    await pool.blPop('jobs', 1),
    await all(client.scanIterator()),
    await told(client.multi().lPop('a').exec()),
    await told(client.withAbortSignal(AbortSignal.abort()).get('a')),
    await news,
  ];
  await Promise.all([client.close(), listener.close(), pool.close()]);
  return [...seen, await told(client.get('a'))];
};

// Workloads for the database drivers: each request makes 20 small reads, one after another.
const host = '127.0.0.1';
const port = Number(process.env.DATABASE_PORT);

const reading = (read) => ({
  async handle(request, response) {
    for (let count = 0; count < 20; count++) await read(request.url);
    response.end();
  },
});

exports.pg = () => {
  const pool = new (require('pg').Pool)({ host, port, user: 'postgres', idleTimeoutMillis: 0 });
  return reading((key) => pool.query('select $1::text', [key]));
};

exports.postgres = async () => {
  const sql = (await import('postgres')).default({ host, port, user: 'postgres' });
  return reading((key) => sql`select ${key}::text`);
};

exports.mysql2 = () => {
  const pool = require('mysql2/promise').createPool({ host, port });
  return reading((key) => pool.query('select ?', [key]));
};

exports.mongodb = () => {
  const client = new (require('mongodb').MongoClient)(`mongodb://${host}:${port}`);
  const items = client.db('shop').collection('items');
  return reading((key) => items.findOne({ key }));
};

exports.ioredis = () => {
  const client = new (require('ioredis'))(port, host);
  return reading((key) => client.get(key));
};

exports.redis = async () => {
  const client = await require('redis').createClient({ socket: { host, port } }).connect();
  return reading((key) => client.get(key));
};

// Mid-outage: the server refuses connections, and each request tries its read three times.
const closedPort = () => Number(new URL(process.env.CLOSED_BACKEND).port);

const retrying = (read) => ({
  async handle(request, response) {
    for (let attempt = 0; attempt < 3; attempt++) await read(request.url).catch(() => {});
    response.writeHead(503).end();
  },
});

exports['pg-refused'] = () => {
  const pool = new (require('pg').Pool)({ host, port: closedPort(), user: 'postgres' });
  return retrying((key) => pool.query('select $1::text', [key]));
};

exports['ioredis-refused'] = () => {
  const client = new (require('ioredis'))(closedPort(), host, { enableOfflineQueue: false });
  client.on('error', () => {});
  return retrying((key) => client.get(key));
};

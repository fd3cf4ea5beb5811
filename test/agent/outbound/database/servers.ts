// Each kind of database server, with what drivers.cjs needs of it, and a gate to put in front of one.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { MongoClient } from 'mongodb';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { unusedPort } from '../../../support/database-server.js';
import { mariadbProgram, startMariadb } from '../../../support/mariadb.js';
import { mongodbProgram, startMongodb } from '../../../support/mongodb.js';
import { postgresProgram, startPostgres } from '../../../support/postgres.js';
import { redisProgram, startRedis } from '../../../support/redis.js';

/** By system. Falsy where the server is not installed. */
export const SERVERS = {
  postgresql: postgresProgram && preparedPostgres,
  mysql: mariadbProgram && preparedMariadb,
  mongodb: mongodbProgram && preparedMongodb,
  redis: redisProgram && startRedis,
};

export const FAIL_DISTINCT = {
  configureFailPoint: 'failCommand',
  mode: 'alwaysOn',
  data: { failCommands: ['distinct'], errorCode: 1 },
};

export async function startServers() {
  const installed = Object.entries(SERVERS).filter(([, start]) => start);
  return Object.fromEntries(
    await Promise.all(installed.map(async ([system, start]) => [system, await start()])),
  );
}

async function preparedPostgres() {
  const server = await startPostgres();
  const client = new pg.Client(server.url);
  await client.connect();
  await client.query(`create table notes (value text);
    create function fail(text) returns int language plpgsql as
      $$ begin raise 'no room for %', $1 using errcode = '53300', detail = $1; end $$`);
  await client.end();
  return server;
}

async function preparedMariadb() {
  const server = await startMariadb();
  const connection = await mysql.createConnection({ host: server.host, port: server.port });
  await connection.query('create table shop.notes (value text)');
  await connection.end();
  return server;
}

async function preparedMongodb() {
  const server = await startMongodb();
  const client = new MongoClient(`mongodb://${server.host}:${server.port}`);
  await client.db('admin').command(FAIL_DISTINCT);
  await client.db('shop').createCollection('notes');
  await client.close();
  return server;
}

/** Passes connections on to the server, and keeps what clients send. While it is shut, connections are refused. */
export async function startGate(server) {
  const port = await unusedPort();
  const sockets = new Set();
  const listener = createServer((client) => {
    const upstream = connect(server.port, server.host);
    client.on('data', (bytes) => {
      gate.received += bytes.toString('latin1');
    });
    for (const socket of [client, upstream])
      sockets.add(
        socket
          .setNoDelay()
          .on('error', () => {})
          .on('close', () => [client, upstream].map((each) => sockets.delete(each.destroy()))),
      );
    client.pipe(upstream).pipe(client);
  });
  const gate = {
    port,
    received: '',
    open: () => once(listener.listen(port, '127.0.0.1'), 'listening'),
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => listener.close(resolve));
    },
  };
  await gate.open();
  return gate;
}

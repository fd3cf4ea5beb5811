import express from 'express';
import retry from 'p-retry';
import pg from 'pg';

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL }).on('error', () => {});

express()
  .get('/products/:id', async (request, response) => {
    const query = () => pool.query("select $1::int as id, 'lamp' as name", [request.params.id]);
    response.json((await retry(query, { retries: 3, minTimeout: 50 })).rows[0]);
  })
  .listen(Number(process.env.PORT), '127.0.0.1');

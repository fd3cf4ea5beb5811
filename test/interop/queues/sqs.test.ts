import { afterAll, beforeAll, describe, it } from 'vitest';
import { expectHoldWithin } from '../../agent/queues/worker-service.js';
import { startSqs } from '../../support/sqs.js';
import { expectOneAlert } from './storm.js';

describe('an SQS worker that calls a dead service', () => {
  let sqs;
  beforeAll(async () => {
    sqs = await startSqs({ VisibilityTimeout: '3' });
  });
  afterAll(() => sqs.close());

  it('gives one alert', () => expectOneAlert({ system: 'aws_sqs', port: sqs.port, queue: 'invoices' }));

  it("ends a hold before the queue's visibility timeout does", () =>
    expectHoldWithin(3000, { system: 'aws_sqs', port: sqs.port, queue: 'lock' }));
});

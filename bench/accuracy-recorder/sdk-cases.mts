/** Vendors' SDKs, with their own retries, against mocks that are not traced. */
import { AwsInstrumentation } from '@opentelemetry/instrumentation-aws-sdk';
import { type Case, itemsOf, NEVER } from './case.mts';
import { httpMock, type Kit } from './mocks.mts';

const dynamoMock = httpMock((luck) => {
  if (luck < 0.1)
    return [400, { __type: 'com.amazonaws.dynamodb.v20120810#ProvisionedThroughputExceededException' }];
  return luck < 0.3 ? [luck < 0.2 ? 500 : 503, { __type: 'InternalServerError' }] : [200];
});

function dynamoClient(kit: Kit) {
  const { DynamoDB } = kit.require('@aws-sdk/client-dynamodb');
  const endpoint = `http://127.0.0.1:${kit.ports[0]}`;
  const credentials = { accessKeyId: 'mock', secretAccessKey: 'mock' };
  return new DynamoDB({ endpoint, credentials, region: 'local', maxAttempts: 3, defaultsMode: 'standard' });
}

async function readItems(kit: Kit) {
  const db = dynamoClient(kit);
  return async (user: number) => {
    for (const item of itemsOf(user))
      await kit.call(() => db.getItem({ TableName: 'items', Key: { id: { N: `${item}` } } }));
  };
}

export const SDK_CASES: Record<string, Case> = {
  'aws-sdk': {
    description:
      "The AWS SDK's DynamoDB client with 3 attempts and its standard full jitter, against an untraced mock. Every operation is POST /. It retries 500, 503 and the throttling error, which is a 400.",
    caller: 'profiles',
    findings: [],
    notFindings: [...NEVER, 'timeout-inversion', 'no-jitter'],
    server: dynamoMock,
    async client(kit) {
      const db = dynamoClient(kit);
      return async (user) => {
        const key = { id: { N: `${user}` } };
        await kit.call(() => db.getItem({ TableName: 'profiles', Key: key }));
        await kit.call(() => db.putItem({ TableName: 'visits', Item: key }));
      };
    },
  },
  openai: {
    description:
      'The openai client with its defaults, against an untraced mock: up to 3 attempts of a POST after 0.5 and 1 s less 0-25% jitter, or after the retry-after-ms of a 429.',
    caller: 'assistant',
    findings: ['non-idempotent-retry'],
    notFindings: [...NEVER, 'timeout-inversion', 'no-backoff', 'no-jitter'],
    server: httpMock((luck) =>
      luck < 0.1 ? [429, {}, { 'retry-after-ms': '300' }] : [luck < 0.45 ? 500 : luck < 0.5 ? 400 : 200],
    ),
    async client(kit) {
      const { OpenAI } = kit.require('openai');
      const client = new OpenAI({ apiKey: 'mock', baseURL: `http://127.0.0.1:${kit.ports[0]}/v1` });
      return (user) =>
        kit.call(() =>
          client.chat.completions.create({ model: 'mock', messages: [{ role: 'user', content: `${user}` }] }),
        );
    },
  },
  'aws-sdk-operations': {
    description:
      "The DynamoDB client reads 1-3 items in a loop, under OpenTelemetry's instrumentation of the AWS SDK, which puts one span around the attempts of each operation. Waits start from nothing.",
    caller: 'wishlist',
    instrumentations: () => [new AwsInstrumentation()],
    findings: [],
    notFindings: [...NEVER, 'timeout-inversion', 'non-idempotent-retry', 'no-jitter'],
    server: dynamoMock,
    client: readItems,
  },
  'aws-sdk-loop': {
    description:
      'The same loop with the instrumentation of HTTP alone, so that every request is a POST / and only timing tells a retry from the next item.',
    caller: 'wishlist',
    findings: [],
    notFindings: [...NEVER, 'timeout-inversion', 'non-idempotent-retry', 'no-jitter'],
    server: dynamoMock,
    client: readItems,
  },
  stripe: {
    description:
      "Stripe's client with its defaults: up to 3 attempts after 0.5 s and 0.5-1 s. It retries 500, 409 and a 429 that says to, and not a declined card. Each user reads a customer and makes 1-3 payments.",
    caller: 'payments',
    findings: [],
    notFindings: [...NEVER, 'timeout-inversion', 'no-backoff'],
    server: httpMock((luck) => {
      const error = { error: { type: 'api_error' } };
      if (luck < 0.06) return [429, error, { 'stripe-should-retry': 'true' }];
      return luck < 0.4 ? [luck < 0.25 ? 500 : luck < 0.35 ? 409 : 402, error] : [200, { id: 'mock' }];
    }),
    async client(kit) {
      const Stripe = kit.require('stripe');
      const stripe = new Stripe('mock', {
        host: '127.0.0.1',
        port: kit.ports[0],
        protocol: 'http',
        telemetry: false,
      });
      return async (user) => {
        await kit.call(() => stripe.customers.retrieve(`cus_${user}`));
        for (const amount of itemsOf(user))
          await kit.call(() => stripe.paymentIntents.create({ amount, currency: 'eur' })).catch(() => {});
      };
    },
  },
};

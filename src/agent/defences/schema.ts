// The `inbound` section of the agent's file.
import proxyAddress from 'proxy-addr';
import { z } from 'zod';

const SHEDDING_HINT = 'expected adaptive, off, or a number of requests in flight';
const paths = z.array(z.string().startsWith('/', 'expected a path prefix, such as /reports or /shop.Search'));

const network = z.string().refine((text) => {
  try {
    return Boolean(proxyAddress.compile(text));
  } catch {
    return false;
  }
}, 'expected an address, a range such as 10.0.0.0/8, loopback or uniquelocal');

const clientsSchema = z
  .strictObject({
    header: z.string().min(1).describe('The header that identifies a client. Without it, its address does.'),
    trustedProxies: z.array(network).describe('The only peers whose X-Forwarded-For is believed.'),
    concurrency: z.int().min(1).describe('Requests that one client may have in flight.'),
    retries: z
      .strictObject({
        tokens: z.number().min(1).describe('The retries that a client may make in a burst. Default: 100.'),
        refillPerSecond: z
          .number()
          .positive()
          .describe('The retries a second that it may keep up. Default: 10.'),
        redisUrlVariable: z
          .string()
          .describe(
            'The environment variable with the URL of a Redis in which instances share the buckets. Needs ioredis.',
          ),
      })
      .partial()
      .describe('A bucket of retry tokens for each client. Give {} for the defaults.'),
  })
  .partial();

export const inboundSchema = z
  .strictObject({
    shedding: z
      .union([z.enum(['off', 'adaptive']), z.int().min(1)], SHEDDING_HINT)
      .describe('Refuse requests when overloaded: adaptive, or a fixed number in flight.'),
    lowPriority: paths.describe('Path prefixes to shed first.'),
    exempt: paths.describe('Path prefixes never to refuse, beside the usual health checks.'),
    clients: clientsSchema.describe('Limits for each client.'),
  })
  .partial();

export type InboundSettings = z.output<typeof inboundSchema>;

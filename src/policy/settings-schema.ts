/** A policy as a configuration file spells it. Only code that reads a file loads this, and so zod. */
import { z } from 'zod';
import { duration, share } from '../conventions/settings-file.js';
import { JITTERS } from './backoff.js';
import type { PolicyOptions } from './settings.js';

const count = z.int().min(1).max(10_000);
const tokens = z.number().min(0).optional().describe('The size of the bucket, which starts full.');
const span = duration.refine((ms) => ms > 0, 'expected a duration above zero');

export const budgetSchema = z
  .union([
    z.enum(['adaptive', 'ratio', 'token-bucket', 'off']),
    z.discriminatedUnion('type', [
      z.strictObject({ type: z.literal('adaptive'), tokens }),
      z.strictObject({
        type: z.literal('ratio'),
        ratio: share.optional(),
        of: z.enum(['calls', 'successes']).optional(),
        tokens,
      }),
      z.strictObject({
        type: z.literal('token-bucket'),
        tokens,
        refillPerSecond: z.number().min(0).optional(),
      }),
    ]),
  ])
  .describe('What pays for retries.');

const breakerSchema = z
  .strictObject({
    failureRate: share
      .refine((rate) => rate > 0, 'expected a share above zero')
      .describe('The share of failures that opens the breaker.'),
    minimumAttempts: count.describe('The fewest attempts on which it judges.'),
    window: span.describe('How far back it looks.'),
    stretch: z.boolean().describe('Look further back when the window holds too few attempts.'),
    timeoutWeight: count.describe('How many failures a timeout counts as.'),
    open: span.describe('The wait before the first probe. It doubles with each probe that fails.'),
    maxOpen: span.describe('The longest wait between probes.'),
    probes: count.describe('Probes in flight at once.'),
    successesToClose: count.describe('Probes that must succeed.'),
    grace: duration.describe('How long after start-up it stays closed.'),
    perRoute: z.boolean().describe('Let a failing route open a breaker of its own.'),
  })
  .partial();

/** Extend it with further keys, and pass the result to `optionsOf`. */
export const policySchema = z
  .strictObject({
    retry: z
      .strictObject({
        attempts: count.describe("The most attempts by the agent's own retries, the first included."),
        limit: count.describe("The most attempts of one call from every source, the application's included."),
      })
      .partial(),
    backoff: z
      .strictObject({
        base: duration.describe('The first wait before jitter. Each later one doubles.'),
        max: duration.describe('The longest wait.'),
        jitter: z.enum(JITTERS).describe('How waits are spread. proportional is ±25%.'),
      })
      .partial(),
    budget: budgetSchema,
    breaker: z
      .union([z.enum(['default', 'classic', 'off']), breakerSchema])
      .describe('When to stop calling.'),
    hold: z
      .union([
        z
          .string()
          .regex(/^[Oo][Ff]{2}$/, 'expected off, or a map such as { max: 5s, calls: 1000 }')
          .transform(() => 'off' as const),
        z
          .strictObject({
            max: span.describe(
              'Reads wait through a fault for this long. Trouble that lasts longer makes calls fail fast.',
            ),
            calls: count.describe('The most tries that wait for one dependency.'),
          })
          .partial(),
      ])
      .describe('How reads wait for a dependency in trouble. A write is sent at once or not at all.'),
    timeout: span.describe('For each attempt, with any hold before it.'),
    deadline: span.describe('Across all attempts and waits of a call.'),
    reserve: share
      .refine((kept) => kept < 1, 'expected a share below 100%')
      .describe('The share of an inherited deadline that this hop keeps back.'),
  })
  .partial();

export function optionsOf(file: z.output<typeof policySchema>): PolicyOptions {
  const { retry, backoff, budget, breaker, hold, timeout, deadline, reserve } = file;
  return {
    retry,
    backoff: { baseMs: backoff?.base, maxMs: backoff?.max, jitter: backoff?.jitter },
    budget,
    breaker: typeof breaker === 'object' ? breakerOptionsOf(breaker) : breaker,
    hold,
    timeoutMs: timeout,
    deadlineMs: deadline,
    reserve,
  };
}

function breakerOptionsOf({ window, open, maxOpen, grace, ...rest }: z.output<typeof breakerSchema>) {
  return { ...rest, windowMs: window, openMs: open, maxOpenMs: maxOpen, graceMs: grace };
}

/** The topology file: services, their calls, the users, what happens when, and the variants to compare. */
import { z } from 'zod';
import { fileSchema } from '../../agent/config/schema.js';
import { duration, parseSettings, share } from '../../conventions/settings-file.js';
import { JITTERS } from '../../policy/backoff.js';

const MOST_USERS = 1_000_000;
const LONGEST_MS = 3_600_000;

const positive = duration.refine((ms) => ms > 0, 'expected a duration above zero');
const count = z.int().min(1).max(100_000);

/** The application's own retry loop, which retries any failure. */
const callSchema = z.strictObject({
  to: z.string(),
  /** Calls for each request: 3 are made one after another, and 0.5 is made by half of the requests. */
  times: z.number().positive().max(1000).default(1),
  attempts: z.int().min(1).max(100).default(1),
  timeout: positive.optional(),
  backoff: z
    .strictObject({
      base: duration.default(100),
      max: duration.default(10_000),
      jitter: z.enum(JITTERS).default('none'),
    })
    .prefault({}),
  write: z.boolean().default(false),
  optional: z.boolean().default(false),
});

/** What an event can change. */
const conditionSchema = z.strictObject({
  instances: count,
  workers: count,
  queue: z.int().min(0),
  latency: duration,
  failures: share,
  cacheHits: share,
});

const serviceSchema = conditionSchema.partial().extend({
  address: z.string().optional(),
  calls: z.array(callSchema).default([]),
});

const eventSchema = conditionSchema.partial().extend({
  at: duration,
  for: positive.optional(),
  service: z.string(),
  /** Replaces the instances one by one. A new one cannot reach its dependencies until it has warmed up. */
  rollout: z.strictObject({ every: positive, warmup: duration }).optional(),
});

const variantSchema = z.strictObject({
  name: z.string(),
  /** The agent's configuration. Without it, the variant runs no agent. */
  agent: fileSchema.optional(),
  /** The services that run the agent. By default, all. */
  only: z.array(z.string()).optional(),
  /** One policy state for all the instances of a service, as a shared proxy would have. */
  shared: z.boolean().default(false),
  events: z.array(eventSchema).default([]),
});

const shape = z.strictObject({
  title: z.string().optional(),
  lesson: z.string().optional(),
  duration: positive.refine((ms) => ms <= LONGEST_MS, 'expected at most 1h'),
  users: z.strictObject({
    to: z.string(),
    perSecond: z.number().min(0),
    timeout: positive.default(3000),
    arrivals: z.enum(['steady', 'random']).default('steady'),
    burst: z.strictObject({ at: duration, count }).optional(),
  }),
  /** The service whose load is reported. By default, the one that each fault falls on. */
  watch: z.string().optional(),
  services: z.record(
    z.string(),
    serviceSchema.nullable().transform((service) => service ?? serviceSchema.parse({})),
  ),
  events: z.array(eventSchema).default([]),
  variants: z.array(variantSchema).min(1).max(8).optional(),
});

export type Topology = z.output<typeof shape>;
export type ServiceSpec = z.output<typeof serviceSchema>;
export type CallSpec = z.output<typeof callSchema>;
export type EventSpec = z.output<typeof eventSchema>;
export type Condition = z.output<typeof conditionSchema>;

const schema = shape.superRefine((topology, context) => {
  const { services, users } = topology;
  const complain = (path: PropertyKey[], message: string) =>
    context.addIssue({ code: 'custom', path, message });
  const checkName = (name: string | undefined, ...path: PropertyKey[]) => {
    if (name !== undefined && !Object.hasOwn(services, name))
      context.addIssue({ code: 'invalid_value', path, values: Object.keys(services), input: name });
  };
  const checkEvents = (events: EventSpec[], ...path: PropertyKey[]) => {
    for (const [index, event] of events.entries()) {
      checkName(event.service, ...path, 'events', index, 'service');
      if (Object.keys(event).every((key) => ['at', 'for', 'service'].includes(key)))
        complain([...path, 'events', index], 'changes nothing. Give it, say, failures: 100% or latency: 2s.');
      if (event.at >= topology.duration)
        complain([...path, 'events', index, 'at'], 'is after the end. Raise duration.');
    }
  };
  checkName(users.to, 'users', 'to');
  checkName(topology.watch, 'watch');
  checkEvents(topology.events);
  if (users.burst && users.burst.at >= topology.duration)
    complain(['users', 'burst', 'at'], 'is after the end. Raise duration.');
  for (const [index, { name, only = [], events }] of (topology.variants ?? []).entries()) {
    if (topology.variants?.findIndex((other) => other.name === name) !== index)
      complain(['variants', index, 'name'], 'is taken by an earlier variant.');
    for (const [place, service] of only.entries()) checkName(service, 'variants', index, 'only', place);
    checkEvents(events, 'variants', index);
  }
  for (const [name, { calls }] of Object.entries(services))
    for (const [index, { to }] of calls.entries()) {
      const path = ['services', name, 'calls', index, 'to'];
      checkName(to, ...path);
      if (reaches(services, to, name))
        complain(path, `leads back to ${name}. Give the second visit a name of its own.`);
    }
  const total = (users.perSecond * topology.duration) / 1000 + (users.burst?.count ?? 0);
  if (total > MOST_USERS)
    complain(['users', 'perSecond'], 'gives over a million users. Lower it, or shorten duration.');
  if (total === 0) complain(['users', 'perSecond'], 'gives no users. Raise it, or add a burst.');
});

function reaches(services: Topology['services'], from: string, to: string): boolean {
  const seen = new Set([from]);
  for (const name of seen) for (const call of services[name]?.calls ?? []) seen.add(call.to);
  return seen.has(to);
}

/** Throws a SettingsError that names the key and line of each mistake. */
export function parseTopology(text: string, fileName: string): Topology {
  return parseSettings(text, schema, fileName);
}

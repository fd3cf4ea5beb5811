/** The drill file: whom to load, what to break, when, and what should happen. */

import { validateHeaderName, validateHeaderValue } from 'node:http';
import { z } from 'zod';
import { formatDuration } from '../../conventions/format.js';
import { duration, parseSettings, share } from '../../conventions/settings-file.js';
import { isLoopback } from '../addresses.js';

const MAX_USERS_PER_SECOND = 200;
const MAX_DRILL_MINUTES = 10;

const between = (minMs: number, maxMs: number, range: string) =>
  duration.refine((ms) => ms >= minMs && ms <= maxMs, `expected a duration from ${range}`);
const period = between(1000, MAX_DRILL_MINUTES * 60_000, `1s to ${MAX_DRILL_MINUTES}m`);
const delay = between(0, MAX_DRILL_MINUTES * 60_000, `0s to ${MAX_DRILL_MINUTES}m`);

const FACTOR_HINT = 'expected a number, such as 2 or 2x';
const factor = z
  .union(
    [z.number().min(0, FACTOR_HINT), z.string().regex(/^\d+(\.\d+)? ?[xX×]?$/, FACTOR_HINT)],
    FACTOR_HINT,
  )
  .transform((written) => Number.parseFloat(String(written)));

const address = (hint: string, accepts: (url: URL) => boolean, prefix = '') =>
  z
    .string(hint)
    .refine((text) => URL.canParse(prefix + text) && accepts(new URL(prefix + text)), hint)
    .transform((text) => new URL(prefix + text));
const isHttp = (url: URL) => url.protocol === 'http:' || url.protocol === 'https:';
const isBare = (url: URL) => url.pathname.length <= 1 && !url.search && !url.username && !url.password;
const listen = address(
  'expected a host and port, such as 127.0.0.1:15432',
  (url) => url.port !== '' && isBare(url),
  'tcp://',
);

const headers = z.record(z.string(), z.string()).transform((written, context) => {
  const complain = (name: string, message: string) =>
    context.issues.push({ code: 'custom', input: name, path: [name], message });
  const entries = Object.entries(written).map(([name, text]): [string, string] => {
    const value = text.replace(/\$\{(\w+)\}/g, (_, variable: string) => {
      if (process.env[variable] === undefined) complain(name, `the variable ${variable} is not set`);
      return process.env[variable] ?? '';
    });
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      complain(name, 'holds a character that an HTTP header cannot carry');
    }
    return [name, value];
  });
  return Object.fromEntries(entries);
});

const users = z.strictObject({
  url: z.string().refine((text) => {
    const [one, two] = ['1', '2'].map((n) => URL.parse(text.replaceAll('{n}', n)));
    return one && isHttp(one) && one.origin === two?.origin;
  }, 'expected a URL such as http://127.0.0.1:3000/orders/{n}, with any {n} after the host and port'),
  method: z.enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE']).default('GET'),
  headers: headers.optional(),
  body: z.string('expected text: put a JSON body in quotes').optional(),
  perSecond: z
    .number()
    .min(1, 'expected at least 1 user a second')
    .max(MAX_USERS_PER_SECOND, `a drill sends at most ${MAX_USERS_PER_SECOND} users a second`)
    .default(10),
  timeout: between(1, 60_000, '1ms to 60s').default(3000),
});

const scheduled = {
  for: period,
  after: delay.default(0),
  share: share.default(1),
  path: z.string().startsWith('/', 'expected the start of a path, such as /stock').optional(),
};
const STATUS_HINT = 'expected an error status, from 400 to 599';
const fault = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('latency'), delay, ...scheduled }),
  z.strictObject({
    kind: z.literal('status'),
    status: z.int(STATUS_HINT).min(400, STATUS_HINT).max(599, STATUS_HINT).default(503),
    retryAfter: duration.refine((ms) => ms % 1000 === 0, 'Retry-After counts whole seconds').optional(),
    ...scheduled,
  }),
  z.strictObject({ kind: z.literal('reset'), ...scheduled }),
  z.strictObject({ kind: z.literal('hang'), ...scheduled }),
  z.strictObject({
    kind: z.literal('capacity'),
    workers: z.int().min(1),
    serviceTime: delay.default(0),
    queue: z.int().min(0).max(10_000).default(50),
    ...scheduled,
  }),
]);

const drill = z
  .strictObject({
    name: z.string().max(200).optional(),
    users,
    proxy: z.strictObject({
      listen,
      upstream: address(
        'expected an address with no path or password, such as http://127.0.0.1:8080 or tcp://127.0.0.1:5432',
        (url) => isBare(url) && (isHttp(url) || (url.protocol === 'tcp:' && url.port !== '')),
      ),
    }),
    traces: z.strictObject({ listen }).optional(),
    wait: period.default(30_000),
    baseline: period.default(5000),
    faults: z.array(fault).min(1, 'expected at least one fault').max(50),
    recovery: period.default(10_000),
    solo: period.optional(),
    expect: z
      .strictObject({
        amplification: factor.optional(),
        recovery: duration.optional(),
        success: share.optional(),
        p99: duration.optional(),
        backsOff: z.literal(true).optional(),
        timesOut: z.literal(true).optional(),
      })
      .default({}),
  })
  .superRefine(
    (file, context) => {
      const complain = (path: PropertyKey[], message: string) =>
        context.addIssue({ code: 'custom', path, message });
      const { listen, upstream } = file.proxy;
      if (file.baseline + faultPhaseMs(file) + file.recovery + (file.solo ?? 0) > MAX_DRILL_MINUTES * 60_000)
        complain(
          ['faults'],
          `with its baseline and recovery, a drill lasts at most ${MAX_DRILL_MINUTES} minutes`,
        );
      const onLoopback = isLoopback(listen) && isLoopback(upstream);
      if (listen.host === upstream.host || (onLoopback && listen.port === upstream.port))
        complain(['proxy', 'listen'], 'is the same as upstream: choose a free port');
      if ((file.expect.recovery ?? 0) + 1000 > file.recovery)
        complain(
          ['expect', 'recovery'],
          `cannot be seen in a recovery phase of ${formatDuration(file.recovery)}. Set the top-level "recovery" at least 1s longer than this.`,
        );
      for (const [i, one] of file.faults.entries()) {
        if (upstream.protocol === 'tcp:' && one.kind === 'status')
          complain(['faults', i, 'kind'], 'plain TCP has no status. Use latency, reset, hang or capacity.');
        if (upstream.protocol === 'tcp:' && one.path)
          complain(['faults', i, 'path'], 'plain TCP has no paths. Remove it.');
        const overlaps = (other: ScheduledFault) =>
          other.kind === 'capacity' &&
          other.after < one.after + one.for &&
          one.after < other.after + other.for;
        if (one.kind === 'capacity' && file.faults.slice(0, i).some(overlaps))
          complain(
            ['faults', i, 'after'],
            'only one capacity can apply at a time: start this one after the other',
          );
      }
    },
    { when: ({ issues }) => issues.length === 0 },
  );

/** A parsed drill file. Keys such as `for` and `baseline` keep the file's names, and hold milliseconds. */
export type Drill = z.output<typeof drill>;
export type ScheduledFault = z.output<typeof fault>;

export function faultPhaseMs({ faults }: { faults: ScheduledFault[] }): number {
  return Math.max(...faults.map((one) => one.after + one.for));
}

export function parseDrill(text: string, fileName: string): Drill {
  return parseSettings(text, drill, fileName);
}

/** The file's addresses that are not loopback, and so need `--allow-remote`, each as `key (host)`. */
export function remoteAddresses({ users, proxy, traces }: Drill): string[] {
  return Object.entries({
    'users.url': new URL(users.url),
    'proxy.listen': proxy.listen,
    'proxy.upstream': proxy.upstream,
    'traces.listen': traces?.listen,
  }).flatMap(([key, url]) => (url && !isLoopback(url) ? [`${key} (${url.host})`] : []));
}

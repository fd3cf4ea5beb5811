/**
 * A denial gives the application the failure that the dependency has just given. This keeps those failures, in
 * whatever form a client's adapter needs to repeat them.
 *
 * An adapter calls `keep` for each attempt that fails, before `Try.end` and in every mode, since an order can deny a
 * retry under `observe`. When `Try.denial` is set, it asks `toRepeat` and marks the result with `markDenied` or
 * `DENIED_HEADER`. Only when there is nothing to repeat does the application get the `DeniedError` itself.
 */
import { isDeepStrictEqual } from 'node:util';
import type { DeniedError } from '../../policy/denied-error.js';
import type { OutboundRequest } from './request.js';
import type { Try } from './try.js';

/** The response header whose value is the reason for a denial. */
export const DENIED_HEADER = 'stormgauge-denied';

/** How many different requests must have got the same text before another caller may see it. */
export const WITNESSES = 3;
const MOST_ROUTES = 64;

/**
 * Makes a failure fit for another caller. `recent` holds the last failures of up to `WITNESSES` different requests,
 * newest first. The result has the status, or the error's class and code, of the newest. It has a body, header or
 * message only if `WITNESSES` of them had the same one.
 */
export type Anonymise<Answer> = (recent: readonly [Answer, ...Answer[]]) => Answer | undefined;

interface Witness<Answer> {
  readonly identity: string | undefined;
  readonly traits: Readonly<Record<string, unknown>>;
  readonly answer: Answer;
}

interface Own<Answer> {
  readonly request: OutboundRequest;
  readonly answer: Answer;
}

/** One for each form of answer: adapters that can repeat each other's answers share one. */
export class Answers<Answer> {
  /** The key under which a call holds its own last answer. A WeakMap would keep each until a full collection. */
  private readonly own = Symbol('stormgauge.answer');
  /** By client and route, with the one that failed last at the end. */
  private readonly ofDependency = new WeakMap<object, Map<string, Witness<Answer>[]>>();

  /** The answer is kept by reference, so a body that arrives later can be added to it. */
  keep(tried: Try, answer: Answer): void {
    const { call, request } = tried;
    this.keepForCall(tried, answer);
    const routes = this.ofDependency.get(call.dependency) ?? new Map<string, Witness<Answer>[]>();
    const witness = { identity: request.identity, traits: traitsOf(request), answer };
    const isOther = (each: Witness<Answer>) =>
      each.identity !== witness.identity || !isDeepStrictEqual(each.traits, witness.traits);
    const key = keyOf(request, witness.traits);
    const others = routes.get(key)?.filter(isOther) ?? [];
    routes.delete(key);
    routes.set(key, [witness, ...others].slice(0, WITNESSES));
    if (routes.size > MOST_ROUTES) routes.delete(routes.keys().next().value ?? '');
    this.ofDependency.set(call.dependency, routes);
  }

  /** For an ending that says nothing of the dependency, such as a 409, but which this call may retry. */
  keepForCall({ call, request }: Try, answer: Answer): void {
    Reflect.set(call, this.own, { request, answer } satisfies Own<Answer>);
  }

  hasOwn({ call }: Try): boolean {
    return this.own in call;
  }

  /** A retry gets its own call's last answer, whole. A first attempt gets its route's, or else its dependency's. */
  toRepeat({ call, request }: Try, anonymise: Anonymise<Answer>): Answer | undefined {
    const own: Own<Answer> | undefined = Reflect.get(call, this.own);
    if (own && isSameRequest(request, own.request)) return own.answer;
    const asked = traitsOf(request);
    const routes = this.ofDependency.get(call.dependency);
    const [newest, ...older] =
      routes?.get(keyOf(request, asked)) ?? [...(routes?.values() ?? [])].at(-1) ?? [];
    if (!newest) return undefined;
    // Text that several requests got may still depend on what they have in common: a user's token, a tenant in the
    // path. They vouch for it only to a request that has all that in common with them too. A request with a part that
    // was not read, such as a large body, may name its tenant there, and vouches for nothing.
    const mayVouch =
      !newest.traits.$unread &&
      Object.entries(newest.traits).every(
        ([name, value]) =>
          isDeepStrictEqual(asked[name], value) ||
          older.some(({ traits }) => !isDeepStrictEqual(traits[name], value)),
      );
    return anonymise([newest.answer, ...(mayVouch ? older.map(({ answer }) => answer) : [])]);
  }
}

/** Each client has its own errors for one fault, and asks for its own encodings. */
function keyOf({ route }: OutboundRequest, { $client }: Witness<unknown>['traits']): string {
  return `${$client} ${route}`;
}

/** A marked retry continues any failed call with its identity, and that call may be another caller's. */
function isSameRequest(request: OutboundRequest, earlier: OutboundRequest): boolean {
  if (request === earlier || (request.markedAttempt ?? 1) === 1) return true;
  const variant = request.variant();
  return variant !== undefined && variant === earlier.variant();
}

/** Traits tell requests apart well enough here, and a digest of each large body would be costly in an outage. */
function traitsOf(request: OutboundRequest): Witness<unknown>['traits'] {
  return request.traits?.() ?? { variant: request.variant() };
}

/** Whether enough different requests got the same text, so that it cannot be about any one of them. */
export function isWitnessed<Answer>(recent: readonly Answer[], hasIt: (answer: Answer) => boolean): boolean {
  return recent.filter(hasIt).length >= WITNESSES;
}

/** Marks a fresh copy of an error as a denial. */
export function markDenied<Failure extends object>(error: Failure, denial: DeniedError): Failure {
  return Object.assign(error, { stormgauge: denial.stormgauge });
}

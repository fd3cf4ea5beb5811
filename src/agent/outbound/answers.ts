/**
 * A denial gives the application the failure that the dependency has just given. This keeps those failures, in
 * whatever form a client's adapter needs to repeat them.
 *
 * An adapter calls `keep` for each attempt that fails, before `Try.end` and in every mode, since an order can deny a
 * retry under `observe`. When a try is denied, it asks `toRepeat` and marks the result with `markDenied` or
 * `DENIED_HEADER`. Only when there is nothing to repeat does the application get the `DeniedError` itself.
 */
import { isDeepStrictEqual } from 'node:util';
import type { DeniedError } from '../../policy/denied-error.js';
import type { Traits } from '../../policy/tenants.js';
import type { OwnAnswer } from './call.js';
import type { OutboundRequest } from './request.js';
import type { Try } from './try.js';

/** The response header whose value is the reason for a denial. */
export const DENIED_HEADER = 'stormgauge-denied';

/** How many different requests must have got the same text before another caller may see it. */
const WITNESSES = 3;
const MOST_ROUTES = 64;

/**
 * Makes a failure fit for another caller. `recent` holds the last failures of up to `WITNESSES` different requests,
 * newest first. The result has the status, or the error's class and code, of the newest. It has a body, header or
 * message only if `WITNESSES` of them had the same one.
 */
type Anonymise<Answer> = (recent: readonly [Answer, ...Answer[]]) => Answer | undefined;

/** A request that has met the failure, with what it got. */
interface Witness<Answer> {
  readonly identity: string | undefined;
  readonly traits: Traits;
  readonly answer: Answer;
}

/** The last failures of one route, as one client met them. */
interface RouteFailures<Answer> {
  readonly client: unknown;
  /** Newest first. */
  readonly witnesses: readonly Witness<Answer>[];
  /** The names of the traits that all the witnesses have in common, once a denial has needed them. */
  common: string[] | undefined;
}

interface DependencyFailures<Answer> {
  /** With an entry for each client. When it is full, the route that was added or renewed first gives way. */
  readonly byRoute: Map<string, RouteFailures<Answer>[]>;
  newest: RouteFailures<Answer>;
}

/** One for each form of answer: adapters that can repeat each other's answers share one. */
export class Answers<Answer> {
  private readonly ofDependency = new WeakMap<object, DependencyFailures<Answer>>();

  /** The answer is kept by reference, so a body that arrives later can be added to it. */
  keep(tried: Try, answer: Answer): void {
    const { call, request } = tried;
    const { identity, route } = request;
    // A retry has its first attempt's traits, unless its client signs each attempt afresh.
    const known = request.markedAttempt === undefined ? this.ownOf(tried)?.traits : undefined;
    const traits = known ?? traitsOf(request);
    call.answer = { keptBy: this, request, answer, traits };
    const byRoute =
      this.ofDependency.get(call.dependency)?.byRoute ?? new Map<string, RouteFailures<Answer>[]>();
    // Each client has its own errors for one fault, and asks for its own encodings.
    const client = traits.$client;
    const clients = byRoute.get(route) ?? [];
    const witnesses = [{ identity, traits, answer }];
    for (const other of clients.find((each) => each.client === client)?.witnesses ?? []) {
      const isSame =
        other.identity === identity && (other.traits === traits || isDeepStrictEqual(other.traits, traits));
      if (!isSame && witnesses.length < WITNESSES) witnesses.push(other);
    }
    const newest = { client, witnesses, common: undefined };
    // Deleting from a Map in the old generation is costly, and the order matters only once it is full.
    if (byRoute.size >= MOST_ROUTES && !byRoute.delete(route))
      byRoute.delete(byRoute.keys().next().value ?? '');
    byRoute.set(route, [newest, ...clients.filter((each) => each.client !== client)]);
    this.ofDependency.set(call.dependency, { byRoute, newest });
  }

  /** For an ending that says nothing of the dependency, such as a 409, but which this call may retry. */
  keepForCall({ call, request }: Try, answer: Answer): void {
    call.answer = { keptBy: this, request, answer, traits: undefined };
  }

  hasOwn({ call }: Try): boolean {
    return call.answer?.keptBy === this;
  }

  /** A retry gets its own call's last answer, whole. A first attempt gets its route's, or else its dependency's. */
  toRepeat(tried: Try, anonymise: Anonymise<Answer>): Answer | undefined {
    const own = this.ownOf(tried);
    if (own) return own.answer;
    const failures = this.ofDependency.get(tried.call.dependency);
    if (!failures) return undefined;
    const asked = traitsOf(tried.request);
    const ofRoute = failures.byRoute.get(tried.request.route)?.find(({ client }) => client === asked.$client);
    const last = ofRoute ?? failures.newest;
    const answers = last.witnesses.map(({ answer }) => answer) as [Answer, ...Answer[]];
    return anonymise(maySeeText(last, asked) ? answers : [answers[0]]);
  }

  private ownOf(tried: Try): OwnAnswer<Answer> | undefined {
    const own = this.hasOwn(tried) ? (tried.call.answer as OwnAnswer<Answer> | undefined) : undefined;
    return own && isSameRequest(tried.request, own.request) ? own : undefined;
  }
}

/**
 * Whether a request with the traits `asked` may see the text that all of a route's witnesses got. Three requests of
 * one user all get "Ann's quota is used up", so the request must have every trait that the witnesses have in common,
 * such as Ann's token. If the newest witness has a part that was not read, such as a large body, its tenant may be
 * named there, and nobody may see the text.
 */
function maySeeText(failures: RouteFailures<unknown>, asked: Traits): boolean {
  const { traits } = failures.witnesses[0] as Witness<unknown>;
  if (traits.$unread) return false;
  const agrees = (other: Traits, name: string) =>
    other[name] === traits[name] || isDeepStrictEqual(other[name], traits[name]);
  failures.common ??= Object.keys(traits).filter((name) =>
    failures.witnesses.every((witness) => agrees(witness.traits, name)),
  );
  return failures.common.every((name) => agrees(asked, name));
}

/**
 * A request that its client marks as a retry continues any failed call with the same identity, which may be another
 * user's. Unless their variants are equal too, it must not be given that call's answer.
 */
function isSameRequest(request: OutboundRequest, earlier: OutboundRequest): boolean {
  if (request === earlier || (request.markedAttempt ?? 1) === 1) return true;
  const variant = request.variant();
  return variant !== undefined && variant === earlier.variant();
}

/** Traits tell requests apart well enough here, and a digest of each large body would be costly in an outage. */
function traitsOf(request: OutboundRequest): Traits {
  return request.traits?.() ?? { variant: request.variant() };
}

/** Whether enough different requests got the same text, so that it cannot be about any one of them. */
export function isWitnessed<Answer>(recent: readonly Answer[], hasIt: (answer: Answer) => boolean): boolean {
  return recent.filter(hasIt).length >= WITNESSES;
}

/**
 * Marks a fresh copy of an error as a denial. A copy of another caller's error has no stack frames, and many logs show
 * only the stack, so it is given one that names the denial.
 */
export function markDenied<Failure extends object>(error: Failure, denial: DeniedError): Failure {
  if (error instanceof Error && !String(error.stack).includes('\n    at '))
    error.stack = `${error.name}: ${error.message}\n    at denied by stormgauge (${denial.dependency}, ${denial.reason})`;
  return Object.assign(error, { stormgauge: denial.stormgauge });
}

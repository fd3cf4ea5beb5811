/** Chooses the credit that a request spends. Only a route that has failed lately has one, so healthy calls cost nothing. */
import { Credit } from './credit.js';

/** Further failing routes share one credit. Otherwise paths such as `/users/alice` would make credits without bound. */
const MOST_FAILING_ROUTES = 32;
const OTHER_ROUTES = Symbol('other routes');
const FORGET_MS = 30_000;

export class RouteCredits {
  private readonly credits = new Map<string | symbol, Credit>();

  constructor(readonly resting: number) {}

  get isEmpty(): boolean {
    return this.credits.size === 0;
  }

  of(route: string | symbol, nowMs: number): Credit | undefined {
    const { credits } = this;
    if (credits.size === 0) return undefined;
    const key = credits.has(route) ? route : OTHER_ROUTES;
    const credit = credits.get(key);
    if (!credit || nowMs - Math.max(credit.last.atMs, credit.timedOutAtMs) < FORGET_MS) return credit;
    credits.delete(key);
    return undefined;
  }

  list(nowMs: number): Credit[] {
    return [...this.credits.keys()].flatMap((route) => this.of(route, nowMs) ?? []);
  }

  forFailure(route: string, nowMs: number): Credit {
    const own = this.credits.has(route) ? this.of(route, nowMs) : undefined;
    if (own) return own;
    const key = this.list(nowMs).length < MOST_FAILING_ROUTES ? route : OTHER_ROUTES;
    const credit = this.credits.get(key) ?? new Credit(this.resting);
    this.credits.set(key, credit);
    return credit;
  }
}

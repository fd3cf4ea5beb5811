// Finds the dependency that a request belongs to, and holds each one's guard and counts. Their number is
// capped, so that a crawler's hosts cannot grow the heap or the metrics.
import { isDeepStrictEqual } from 'node:util';
import { Budget } from '../../policy/budget.js';
import { systemClock } from '../../policy/clock.js';
import { Guard, type Override } from '../../policy/guard.js';
import { QueueRoom } from '../../policy/queue.js';
import { type PolicySettings, resolveSettings } from '../../policy/settings.js';
import { candidatesAt, type Match, matchesAddress, matchesPath } from '../config/match.js';
import {
  type AgentSettings,
  type DependencySettings,
  type Mode,
  onSettingsChange,
  settings,
} from '../config/settings.js';
import { isPrivateHost } from '../own-network.js';
import { Tally } from '../telemetry/tally.js';
import type { OutboundRequest } from './request.js';

export interface Dependency {
  /** Its name in the configuration file, or `host:port`. */
  readonly name: string;
  readonly tally: Tally;
  /** The file names it. */
  isConfigured: boolean;
  mode: Mode;
  /** False when only an order has put it in `protect`: an order must not switch on the agent's own retries. */
  makesRetries: boolean;
  guard: Guard;
  usedAtMs: number;
}

export interface DependencyOverride extends Override {
  readonly mode?: 'observe' | 'protect' | undefined;
}

export const MOST_DEPENDENCIES = 200;
/** Stands for every host past the cap. They are unrelated, so they share no breaker or budget. */
const OVERFLOW = '(other)';
const IDLE_MS = 600_000;
const MOST_ADDRESSES = 1000;

/** What is known of a `host:port`, worked out once. */
interface Address {
  readonly port: number;
  readonly name: string;
  readonly isOwn: boolean;
  readonly candidates: readonly { match: Match; configured: DependencySettings }[];
}

const dependencies = new Map<string, Dependency>();
/** By host, so that no key has to be built for each request. */
const addresses = new Map<string, Address[]>();
let addressCount = 0;
let applied: AgentSettings | undefined;
let overallBudget: Budget | undefined;
let overrides: ReadonlyMap<string, DependencyOverride> = new Map();
let sweptAtMs = 0;
const room = new QueueRoom();

// Held tries must not wait for the next call to bring a change into force.
onSettingsChange(refresh);

export function allDependencies(): Dependency[] {
  refresh();
  return [...dependencies.values()];
}

/** `cooperates` tells whether it may be sent cooperation headers. */
export function findDependency(host: string, port: number, path: string, nowMs: number) {
  const current = refresh();
  const address = addressAt(host, port) ?? remember(host, port, current);
  const configured = address.candidates.length > 0 ? configuredFor(address, path) : undefined;
  const name = configured?.name ?? address.name;
  const dependency = dependencies.get(name) ?? add(configured || hasRoom(nowMs) ? name : OVERFLOW, current);
  dependency.usedAtMs = nowMs;
  dependency.isConfigured = configured !== undefined;
  return { dependency, cooperates: configured?.cooperate ?? address.isOwn };
}

/** For a look at its mode or its breaker, before any try. */
export function dependencyOf({
  host,
  port,
  path,
}: Pick<OutboundRequest, 'host' | 'port' | 'path'>): Dependency {
  return findDependency(host, port, path, systemClock.nowMs()).dependency;
}

function addressAt(host: string, port: number): Address | undefined {
  const known = addresses.get(host);
  if (known) for (const address of known) if (address.port === port) return address;
  return undefined;
}

function configuredFor({ candidates }: Address, path: string): DependencySettings | undefined {
  return candidates.find(({ match }) => matchesPath(match, path))?.configured;
}

function remember(written: string, port: number, current: AgentSettings): Address {
  const host = written.toLowerCase();
  const address = {
    port,
    name: host.startsWith('/') ? written : host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`,
    isOwn: isPrivateHost(host) || current.ownHosts.some((match) => matchesAddress(match, host, port)),
    candidates: candidatesAt(current.dependencies, host, port),
  };
  if (++addressCount % MOST_ADDRESSES === 0) addresses.clear();
  addresses.set(written, [...(addresses.get(written) ?? []), address]);
  return address;
}

function hasRoom(nowMs: number): boolean {
  if (dependencies.size >= MOST_DEPENDENCIES && nowMs - sweptAtMs > IDLE_MS / 10) {
    sweptAtMs = nowMs;
    for (const { name, usedAtMs } of dependencies.values())
      if (nowMs - usedAtMs > IDLE_MS) dependencies.delete(name);
  }
  return dependencies.size < MOST_DEPENDENCIES;
}

function add(name: string, current: AgentSettings): Dependency {
  const known = dependencies.get(name);
  if (known) return known;
  const { mode, policy } = settingsOf(name, current);
  const dependency = {
    name,
    mode,
    isConfigured: false,
    makesRetries: true,
    guard: newGuard(policy),
    tally: new Tally(name),
    usedAtMs: 0,
  };
  applyMode(dependency, mode);
  dependencies.set(name, dependency);
  return dependency;
}

export function settingsOf(name: string, current: AgentSettings): { mode: Mode; policy: PolicySettings } {
  const { mode, defaults } = current;
  if (name !== OVERFLOW)
    return current.dependencies.find((each) => each.name === name) ?? { mode, policy: defaults };
  return {
    mode,
    policy: resolveSettings(defaults, { breaker: 'off', budget: 'off', retry: { attempts: 1 } }),
  };
}

/** Replaces all that the collector has asked for, by dependency name. The caller sees to it that orders lapse. */
export function setOverrides(next: ReadonlyMap<string, DependencyOverride>): void {
  overrides = next;
  const current = refresh();
  for (const dependency of dependencies.values())
    applyMode(dependency, settingsOf(dependency.name, current).mode);
}

function applyMode(dependency: Dependency, configured: Mode): void {
  const override = (configured === 'off' ? undefined : overrides.get(dependency.name)) ?? {};
  const before = dependency.mode;
  dependency.mode = override.mode ?? configured;
  dependency.makesRetries = configured === 'protect';
  const downUntilMs = dependency.mode === 'protect' ? override.downUntilMs : undefined;
  dependency.guard.setOverride({ stopRetries: override.stopRetries, downUntilMs }, systemClock.nowMs());
  if (dependency.mode !== before) dependency.guard.queue.releaseAll(systemClock.nowMs());
}

function newGuard(policy: PolicySettings): Guard {
  // `systemClock` reads 0 when the process starts.
  return new Guard(policy, { clock: systemClock, random: Math.random, startedAtMs: 0, overallBudget, room });
}

/** Follows a reload. A dependency whose policy is unchanged keeps its guard. */
function refresh(): AgentSettings {
  const current = settings();
  if (current === applied) return current;
  const isSameBudget = isDeepStrictEqual(current.overallBudget, applied?.overallBudget);
  if (!isSameBudget) overallBudget = current.overallBudget && new Budget(current.overallBudget, 0);
  applied = current;
  addresses.clear();
  for (const dependency of dependencies.values()) {
    const { mode, policy } = settingsOf(dependency.name, current);
    const { guard } = dependency;
    if (!isSameBudget || !isDeepStrictEqual(policy, guard.settings)) dependency.guard = newGuard(policy);
    applyMode(dependency, mode);
    if (guard !== dependency.guard) guard.queue.releaseAll(systemClock.nowMs());
  }
  return current;
}

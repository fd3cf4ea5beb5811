// The settings in force. Reading a file needs zod and yaml, so that lives apart and loads only when there is one.
import type { BudgetSettings } from '../../policy/budget.js';
import { type PolicySettings, resolveSettings } from '../../policy/settings.js';
import type { InboundSettings } from '../defences/schema.js';
import type { Match } from './match.js';

export const MODES = ['off', 'observe', 'protect'] as const;
export type Mode = (typeof MODES)[number];

export interface DependencySettings {
  readonly name: string;
  readonly matches: readonly Match[];
  readonly mode: Mode;
  readonly policy: PolicySettings;
  /** Whether it gets cooperation headers. Left out, that depends on its address. */
  readonly cooperate?: boolean | undefined;
}

export interface AgentSettings {
  readonly mode: Mode;
  readonly defaults: PolicySettings;
  readonly dependencies: readonly DependencySettings[];
  readonly overallBudget?: BudgetSettings | undefined;
  /** Hosts that are the user's own, beside the private ones. */
  readonly ownHosts: readonly Match[];
  readonly inbound: InboundSettings;
}

export function defaultSettings(mode: Mode): AgentSettings {
  return { mode, defaults: resolveSettings(), dependencies: [], ownHosts: [], inbound: {} };
}

let current = defaultSettings('observe');
let whilePaused: AgentSettings | undefined;
const listeners: (() => void)[] = [];

export function onSettingsChange(listener: () => void): void {
  listeners.push(listener);
}

/** A reload replaces the whole object, so comparing it with an earlier one tells whether anything changed. */
export function settings(): AgentSettings {
  return whilePaused ?? current;
}

/** While paused, the mode is `off` whatever the file says. */
export function pause(isPaused: boolean): void {
  whilePaused = isPaused ? defaultSettings('off') : undefined;
  for (const listener of listeners) listener();
}

export function applySettings(next: AgentSettings): void {
  current = next;
  for (const listener of listeners) listener();
}

// What `stormgauge doctor` reads from a running agent, at /status.
import type { UnseenClient } from '../../conventions/control/documents.js';
import {
  BREAKER_STATES,
  type BreakerState,
  type DenialReason,
  type HoldOutcome,
} from '../../conventions/reasons.js';
import type { PolicySettings } from '../../policy/settings.js';
import { type FileStatus, fileStatus } from '../config/load.js';
import { type Mode, settings } from '../config/settings.js';
import { settingsOf } from '../outbound/dependencies.js';
import { unseenClientsIn } from '../outbound/sockets/counts.js';
import { type AdapterReport, adapterReports } from '../package-hook.js';
import { raised } from '../warn.js';
import { allSamples } from './peers.js';
import type { MetricKey, Sample } from './sample.js';
import { serviceName } from './service.js';
import { tracingState } from './tracing.js';

export interface DependencyStatus {
  readonly name: string;
  readonly mode: Mode;
  /** As JSON, no timeout and no deadline are `null`. */
  readonly policy: PolicySettings;
  readonly calls: number;
  readonly attempts: number;
  readonly retries: number;
  readonly breaker: BreakerState;
  /** Tries that waited, by how the wait ended. Under `observe`, those that would have are `observed`. */
  readonly held: Partial<Record<HoldOutcome, number>>;
  readonly denied: { reason: DenialReason; tries: number }[];
  /** Tries that `protect` would have denied, and how many of them succeeded. */
  readonly wouldDeny: { reason: DenialReason; tries: number; succeeded: number }[];
}

export interface AgentStatus {
  readonly service: string;
  readonly mode: Mode;
  readonly uptimeSeconds: number;
  readonly configuration: FileStatus | undefined;
  /** Whose SDK takes the spans. */
  readonly tracing: 'agent' | 'application' | 'off';
  readonly defaults: PolicySettings;
  /** Those that have been called, and those that the file names. */
  readonly dependencies: DependencyStatus[];
  /** Each package with an adapter that the serving process has loaded, and whether it is patched. */
  readonly adapters: AdapterReport[];
  readonly unseenClients: UnseenClient[];
  readonly faults: Record<string, number>;
  /** What it has logged, such as a collector that it could not reach. */
  readonly warnings: string[];
}

export function agentStatus(): AgentStatus {
  const { mode, defaults, dependencies } = settings();
  const samples = allSamples();
  const called = samples.flatMap(({ labels }) => labels.dependency ?? []);
  const faults = samples.filter(({ metric }) => metric === 'faults');
  return {
    service: serviceName(),
    mode,
    uptimeSeconds: Math.round(process.uptime()),
    configuration: fileStatus(),
    tracing: tracingState(),
    defaults,
    dependencies: [...new Set([...called, ...dependencies.map(({ name }) => name)])].map((name) =>
      dependencyStatus(
        name,
        samples.filter(({ labels }) => labels.dependency === name),
      ),
    ),
    adapters: adapterReports(),
    unseenClients: unseenClientsIn(samples),
    warnings: [...raised.values()],
    faults: Object.fromEntries(faults.map(({ labels, values }) => [labels.hook, values[0]])),
  };
}

function dependencyStatus(name: string, samples: Sample[]): DependencyStatus {
  const read = (key: MetricKey) => samples.find(({ metric }) => metric === key)?.values[0] ?? 0;
  const denials = (enforced: string) =>
    samples
      .filter(({ labels }) => labels.enforced === enforced)
      .map(({ labels, values: [tries = 0, succeeded = 0] }) => ({
        reason: labels.reason as DenialReason,
        tries,
        succeeded,
      }));
  const { mode, policy } = settingsOf(name, settings());
  return {
    name,
    // An order may have changed it.
    mode: (samples.find(({ metric }) => metric === 'info')?.labels.mode as Mode | undefined) ?? mode,
    policy,
    calls: read('calls'),
    attempts: read('attempts'),
    retries: read('retries'),
    breaker: BREAKER_STATES[read('breakerState')] ?? 'closed',
    held: Object.fromEntries(
      samples
        .filter(({ metric }) => metric === 'held')
        .map(({ labels, values }) => [labels.outcome, values[0]]),
    ),
    denied: denials('true').map(({ reason, tries }) => ({ reason, tries })),
    wouldDeny: denials('false'),
  };
}

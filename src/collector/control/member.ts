/** One agent, as its OpAMP messages describe it. A message leaves out whatever has not changed. */
import { z } from 'zod';
import { type AgentReport, CONFIG_FILE, OUTAGES } from '../../conventions/control/documents.js';
import {
  AGENT_CAPABILITY,
  type AgentToServer,
  CONFIG_STATUS,
  configText,
  HEARTBEAT_MS,
  type ServerToAgent,
} from '../../conventions/control/opamp.js';
import type { AgentInstance, OrderRecord } from './api-types.js';
import { leaseIdOf, type Offer } from './offer.js';
import { concerns } from './reach.js';

/** The way back to an agent that keeps a WebSocket open. */
export interface AgentConnection {
  send(message: ServerToAgent): void;
}

/** OpAMP's default for heartbeats and for polling, which other clients keep. */
const DEFAULT_HEARTBEAT_MS = 30_000;
const MISSED_HEARTBEATS = 3;

/**
 * Text from an agent is cut short, since up to 20,000 reports are kept. It is copied because V8's slice keeps the whole
 * string alive.
 */
const cut = (text: string, length: number) => Buffer.from(text.slice(0, length)).toString();
const text = (length: number) => z.string().transform((value) => cut(value, length));
const list = <Item extends z.ZodType>(item: Item, length: number) =>
  z.preprocess((value) => (Array.isArray(value) ? value.slice(0, length) : value), z.array(item));
const NAME_LENGTH = 256;
const FAULT_LENGTH = 500;
const mode = z.enum(['off', 'observe', 'protect']);

const reportSchema = z.object({
  mode,
  dependencies: list(
    z.object({
      name: text(NAME_LENGTH),
      mode,
      configuredMode: mode,
      retriesStopped: z.boolean(),
      orderedAs: list(text(NAME_LENGTH), 20).optional(),
    }),
    500,
  ),
  faults: list(text(FAULT_LENGTH), 20),
  orders: list(text(64), 200),
  unseenClients: list(
    z.object({ address: text(NAME_LENGTH), client: text(NAME_LENGTH), advice: text(FAULT_LENGTH) }),
    20,
  ).optional(),
}) satisfies z.ZodType<AgentReport>;

/** Undefined if it is not JSON of this shape. */
export function parsedJson<Schema extends z.ZodType>(
  schema: Schema,
  json: string,
): z.output<Schema> | undefined {
  try {
    return schema.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}

export class Member {
  /** The names that spans may give its service: the plain one first. */
  names: string[] = ['unknown_service'];
  report: AgentReport | undefined;
  /** Undefined for an agent that polls, and once the connection has closed. */
  connection: AgentConnection | undefined;
  /** The last offer that it was sent. */
  offer: Offer | undefined;
  /** The hash of the last offer that it says it has read. */
  acknowledgedHash: Uint8Array | undefined;
  /** Whether the last list of outages that it was sent had any entry. */
  knowsOutages = false;
  acceptsOrders = false;
  acceptsOutages = false;
  /** What its report takes in memory, roughly. */
  reportBytes = 0;
  lastSeenAtMs = 0;
  /** When its connection closed without a goodbye. */
  cutOffAtMs: number | undefined;
  private instance: string;
  private version: string | null = null;
  private rejection: string | undefined;
  private acknowledgedOrders: string[] = [];
  private sequence: number | undefined;
  private isDescribed = false;

  constructor(
    readonly id: string,
    readonly uid: Uint8Array,
  ) {
    this.instance = id;
  }

  get service(): string {
    return this.names[0] as string;
  }

  /** The orders in force there. For an OpAMP client that sends no report, those of the last offer that it applied. */
  get appliedLeases(): string[] {
    return this.report?.orders ?? this.acknowledgedOrders;
  }

  get protects(): boolean {
    return (
      this.report?.mode === 'protect' || !!this.report?.dependencies.some(({ mode }) => mode === 'protect')
    );
  }

  isConnected(nowMs: number): boolean {
    return this.cutOffAtMs === undefined && nowMs - this.lastSeenAtMs <= this.silentAfterMs;
  }

  /**
   * Whether the process seems to have exited: its connection closed while its heartbeats were still on time. By default
   * SIGTERM ends Node without running any code, so most clean stops send no goodbye.
   */
  get hasLeft(): boolean {
    return this.cutOffAtMs !== undefined && this.cutOffAtMs - this.lastSeenAtMs <= this.silentAfterMs;
  }

  cutOff(nowMs: number): void {
    this.connection = undefined;
    this.cutOffAtMs = nowMs;
  }

  /** Returns true if an earlier message was missed, so that the agent must be asked for its full state. */
  update(message: AgentToServer, nowMs: number): boolean {
    const { sequenceNum = 0, capabilities, agentDescription, effectiveConfig, remoteConfigStatus } = message;
    const isNext = this.sequence !== undefined && sequenceNum === this.sequence + 1;
    const isFirst = this.sequence === undefined;
    this.sequence = sequenceNum;
    this.lastSeenAtMs = nowMs;
    this.cutOffAtMs = undefined;
    if (capabilities) this.acceptsOrders = (capabilities & AGENT_CAPABILITY.acceptsRemoteConfig) !== 0;
    if (message.customCapabilities)
      this.acceptsOutages = !!message.customCapabilities.capabilities?.includes(OUTAGES.capability);
    if (agentDescription) this.describe(agentDescription);
    if (effectiveConfig)
      this.setReport(parsedJson(reportSchema, configText(effectiveConfig.configMap, CONFIG_FILE) ?? ''));
    if (remoteConfigStatus) this.acknowledge(remoteConfigStatus);
    return isNext || isFirst ? !this.isDescribed : !agentDescription;
  }

  /** Drops the report's list of dependencies, to free memory. */
  shortenReport(): void {
    if (!this.report) return;
    const faults = ["Its dependencies are not listed: the collector's room for agents' reports is full."];
    const { mode, orders } = this.report;
    this.setReport({ mode, dependencies: [], faults, orders: orders.slice(0, 20) });
  }

  view(active: OrderRecord[], nowMs: number): AgentInstance {
    const applied = active.filter((order) => this.appliedLeases.includes(leaseIdOf(order)));
    const { id, service, instance, version, report, rejection, lastSeenAtMs } = this;
    return {
      id,
      service,
      instance,
      version,
      mode: report?.mode ?? null,
      dependencies: report?.dependencies ?? [],
      faults: [...(report?.faults ?? []), ...(rejection ? [rejection] : [])],
      unseenClients: report?.unseenClients ?? [],
      orders: applied.map(({ id }) => id),
      relevantOrders: applied.filter((order) => concerns(order, this)).map(({ id }) => id),
      status: this.isConnected(nowMs) ? 'connected' : 'silent',
      lastSeenAtMs,
    };
  }

  private get silentAfterMs(): number {
    return MISSED_HEARTBEATS * (this.report ? HEARTBEAT_MS : DEFAULT_HEARTBEAT_MS);
  }

  private describe(description: NonNullable<AgentToServer['agentDescription']>): void {
    const { identifyingAttributes = [], nonIdentifyingAttributes = [] } = description;
    const all = [...identifyingAttributes, ...nonIdentifyingAttributes];
    const read = (name: string) => {
      const value = all.find(({ key }) => key === name)?.value?.stringValue;
      return value ? cut(value, NAME_LENGTH) : undefined;
    };
    const service = read('service.name') ?? 'unknown_service';
    const namespace = read('service.namespace');
    const environment = read('deployment.environment.name');
    const names = namespace ? [service, `${namespace}/${service}`] : [service];
    this.names = environment ? [...names, ...names.map((name) => `${name} (${environment})`)] : names;
    this.instance = read('service.instance.id') ?? read('host.name') ?? this.id;
    this.version = read('telemetry.distro.version') ?? read('service.version') ?? null;
    this.isDescribed = true;
  }

  private setReport(report: AgentReport | undefined): void {
    this.report = report;
    this.reportBytes = this.report ? JSON.stringify(this.report).length : 0;
  }

  private acknowledge(status: NonNullable<AgentToServer['remoteConfigStatus']>): void {
    const hash = status.lastRemoteConfigHash?.slice(0, NAME_LENGTH) ?? new Uint8Array();
    this.acknowledgedHash = hash;
    const hasFailed = status.status === CONFIG_STATUS.failed;
    this.rejection = hasFailed
      ? cut(status.errorMessage || 'It rejected its orders.', FAULT_LENGTH)
      : undefined;
    if (hasFailed) this.acknowledgedOrders = [];
    if (status.status === CONFIG_STATUS.applied && this.offer?.hash.equals(hash))
      this.acknowledgedOrders = this.offer.orders.map(({ id }) => id);
  }
}

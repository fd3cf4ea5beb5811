// The agent's side of OpAMP's exchange, apart from the socket: what it says, and what it does with each answer.
import { randomBytes } from 'node:crypto';
import { type AgentReport, CONFIG_FILE, OUTAGES, RECOVERED } from '../../conventions/control/documents.js';
import {
  AGENT_CAPABILITY,
  type AgentToServer,
  CONFIG_STATUS,
  configText,
  HEARTBEAT_MS,
  INSTANCE_UID_BYTES,
  jsonConfig,
  jsonMessage,
  messageText,
  REPORT_FULL_STATE,
  type ServerToAgent,
} from '../../conventions/control/opamp.js';
import { checkOrders, checkOutages } from './check.js';
import type { Leases, Now } from './leases.js';

/** OpenTelemetry's resource attributes. */
export type Identity = Record<string, string | undefined>;

const CAPABILITIES = Object.values(AGENT_CAPABILITY).reduce((all: number, one) => all | one, 0);
const MAX_HASH_BYTES = 256;

export class OpampSession {
  /** Why parts of the latest offer are not in force. */
  rejections: string[] = [];
  private instanceUid: Uint8Array = randomBytes(INSTANCE_UID_BYTES);
  private sequenceNum = 0;
  private status: AgentToServer['remoteConfigStatus'];
  /** What the collector has been told. Undefined when it has to be told everything. */
  private told:
    | { identity: string; report: string; status: OpampSession['status']; atMs: number }
    | undefined;

  constructor(private readonly leases: Leases) {}

  /** On a new connection. */
  restart(): void {
    this.told = undefined;
  }

  receive(message: ServerToAgent, now: Now): void {
    const { flags = 0, agentIdentification, remoteConfig, customMessage } = message;
    if (agentIdentification?.newInstanceUid?.length === INSTANCE_UID_BYTES)
      this.instanceUid = agentIdentification.newInstanceUid;
    if (flags & REPORT_FULL_STATE) this.restart();
    if (remoteConfig) this.takeOffer(remoteConfig, now);
    const outages = messageText(customMessage, OUTAGES);
    if (outages !== undefined) this.leases.setOutages(checkOutages(outages), now);
  }

  /** What has changed since the last message, or a heartbeat. Undefined if neither is due. */
  next(identity: Identity, report: AgentReport, nowMs: number): AgentToServer | undefined {
    const { status } = this;
    const telling = {
      identity: JSON.stringify(identity),
      report: JSON.stringify(report),
      status,
      atMs: nowMs,
    };
    const told = this.told?.identity === telling.identity ? this.told : undefined;
    if (told?.report === telling.report && told.status === status && nowMs - told.atMs < HEARTBEAT_MS)
      return undefined;
    this.told = telling;
    return {
      ...this.header(),
      ...(!told && introduction(identity)),
      ...(told?.report !== telling.report && {
        effectiveConfig: { configMap: jsonConfig(CONFIG_FILE, report) },
      }),
      ...(told?.status !== status && { remoteConfigStatus: status }),
    };
  }

  /** Says which outages have ended. Spans would show that too, but seconds later, or never if they are not sampled. */
  recovery(succeededAtMs: (name: string) => number, now: Now): AgentToServer | undefined {
    const names = this.leases.takeRecovered(succeededAtMs, now);
    return names.length > 0 ? { ...this.header(), customMessage: jsonMessage(RECOVERED, names) } : undefined;
  }

  goodbye(): AgentToServer {
    return { ...this.header(), agentDisconnect: {} };
  }

  private takeOffer({ config, configHash }: NonNullable<ServerToAgent['remoteConfig']>, now: Now): void {
    const { orders, rejections } = config?.configMap?.length
      ? checkOrders(configText(config, CONFIG_FILE) ?? '')
      : { orders: [], rejections: [] };
    this.leases.setOrders(orders, now);
    this.rejections = rejections;
    const status = {
      lastRemoteConfigHash: configHash?.slice(0, MAX_HASH_BYTES),
      status: rejections.length > 0 ? CONFIG_STATUS.failed : CONFIG_STATUS.applied,
      errorMessage: rejections.join(' '),
    };
    // A server may repeat its offer in every answer. Answering each repeat would never end.
    if (JSON.stringify(status) !== JSON.stringify(this.status)) this.status = status;
  }

  private header(): AgentToServer {
    return { instanceUid: this.instanceUid, sequenceNum: this.sequenceNum++, capabilities: CAPABILITIES };
  }
}

function introduction(identity: Identity): AgentToServer {
  const identifyingAttributes = Object.entries(identity).flatMap(([key, stringValue]) =>
    stringValue ? [{ key, value: { stringValue } }] : [],
  );
  return {
    agentDescription: { identifyingAttributes },
    customCapabilities: { capabilities: [OUTAGES.capability] },
  };
}

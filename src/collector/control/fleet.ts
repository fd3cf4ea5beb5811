/** The agents that have connected, and OpAMP's exchange with them, whatever the transport. */
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import {
  MAX_OUTAGE_MS,
  OUTAGES,
  type OutagesDocument,
  RECOVERED,
} from '../../conventions/control/documents.js';
import {
  type AgentToServer,
  ERROR_TYPE,
  INSTANCE_UID_BYTES,
  jsonMessage,
  messageText,
  REPORT_FULL_STATE,
  REQUEST_INSTANCE_UID,
  SERVER_CAPABILITY,
  type ServerToAgent,
} from '../../conventions/control/opamp.js';
import type { OrderHop, OrderRecord } from './api-types.js';
import { type AgentConnection, Member, parsedJson } from './member.js';
import { type Offer, offerFor, remoteConfigOf } from './offer.js';

export const MAX_AGENTS = 20_000;
const MAX_REPORT_BYTES = 64 * 1024 * 1024;
/** How long an instance that has gone silent stays in the list. */
const KEEP_SILENT_MS = 15 * 60_000;
/** Agents let an outage lapse after `MAX_OUTAGE_MS`. Renewing it twice in that time makes one delay harmless. */
const RENEW_OUTAGES_MS = 2000;
/** The shortest wait that OpAMP advises an overloaded server to ask of clients. */
export const RETRY_AFTER_SECONDS = 30;

const GREETING: ServerToAgent = {
  capabilities:
    SERVER_CAPABILITY.acceptsStatus |
    SERVER_CAPABILITY.offersRemoteConfig |
    SERVER_CAPABILITY.acceptsEffectiveConfig,
  customCapabilities: { capabilities: [OUTAGES.capability] },
};

export function badRequest(problem: string): ServerToAgent {
  const errorMessage = `This is not an AgentToServer message: ${problem}.`;
  return { errorResponse: { type: ERROR_TYPE.badRequest, errorMessage } };
}

export class Fleet {
  private readonly byId = new Map<string, Member>();
  private readonly byConnection = new Map<AgentConnection, Set<Member>>();
  private reportBytes = 0;
  private orders: OrderRecord[] = [];
  /** A cache, keyed by a service's names, since all its instances get the same offer. */
  private readonly offers = new Map<string, Offer>();
  private outages = { hops: [] as OrderHop[], key: '[]', sentAtMs: 0 };

  /** `onRecovered` is told of an outage in which an agent's attempt has succeeded. */
  constructor(private readonly onRecovered: (outage: OrderHop, nowMs: number) => void) {}

  members(): Member[] {
    return [...this.byId.values()];
  }

  connected(nowMs: number): Member[] {
    return this.members().filter((member) => member.isConnected(nowMs));
  }

  /** Answers one message. An agent that polls has no connection. */
  receive(message: AgentToServer, connection: AgentConnection | undefined, nowMs: number): ServerToAgent {
    const { instanceUid, flags = 0 } = message;
    if (instanceUid?.length !== INSTANCE_UID_BYTES) return badRequest('instance_uid is not 16 bytes long');
    const known = this.byId.get(idOf(instanceUid));
    if (message.agentDisconnect) {
      if (known && known.connection === connection) this.forget(known);
      return { instanceUid };
    }
    // An agent that reconnects describes itself anew, and replaces its old connection, which may be half open.
    // A message with no description on another connection means that two agents share the id, as cloned machines do.
    const isTaken = !!known?.connection && known.connection !== connection && !message.agentDescription;
    const newInstanceUid =
      isTaken || flags & REQUEST_INSTANCE_UID ? randomBytes(INSTANCE_UID_BYTES) : undefined;
    const member = known && !newInstanceUid ? known : this.admit(newInstanceUid ?? instanceUid, nowMs);
    if (!member) return unavailable(instanceUid);

    const isNew = member.lastSeenAtMs === 0 || member.connection !== connection;
    if (isNew) this.attach(member, connection);
    this.reportBytes -= member.reportBytes;
    const lacksState = member.update(message, nowMs);
    this.reportBytes += member.reportBytes;
    if (this.reportBytes > MAX_REPORT_BYTES) this.makeRoomForReports(nowMs);
    this.readRecoveries(member, messageText(message.customMessage, RECOVERED), nowMs);
    // An offer sent over a WebSocket is taken to have arrived. An agent that polls is sent it until it acknowledges it.
    const receivedHash = (connection && member.offer?.hash) ?? member.acknowledgedHash;
    return {
      instanceUid,
      ...(isNew && GREETING),
      ...(newInstanceUid && { agentIdentification: { newInstanceUid } }),
      // Until the agent has named its service, an offer would lack that service's orders, and so lift them.
      ...(lacksState ? { flags: REPORT_FULL_STATE } : this.offerIfChanged(member, receivedHash, nowMs)),
    };
  }

  /** The connection has closed. Agents that said goodbye are gone already. */
  disconnect(connection: AgentConnection, nowMs: number): void {
    for (const member of this.byConnection.get(connection) ?? []) member.cutOff(nowMs);
    this.byConnection.delete(connection);
  }

  /** Sets the orders in force, oldest first, and sends a new offer to each agent whose orders have changed. */
  setOrders(orders: OrderRecord[], nowMs: number): void {
    if (orders.length === this.orders.length && orders.every((order, i) => order === this.orders[i])) return;
    this.orders = orders;
    this.offers.clear();
    for (const member of this.byId.values()) {
      if (!member.connection || !member.offer) continue;
      const message = this.offerIfChanged(member, member.offer.hash, nowMs);
      if (message) member.connection.send({ instanceUid: member.uid, ...message });
    }
  }

  /** Tells the agents in `protect` at once of a change, and otherwise renews what they were told. */
  setOutages(outages: OrderHop[], nowMs: number): void {
    const key = JSON.stringify(outages);
    const isDue = outages.length > 0 && nowMs - this.outages.sentAtMs >= RENEW_OUTAGES_MS;
    if (key === this.outages.key && !isDue) return;
    this.outages = { hops: outages, key, sentAtMs: nowMs };
    for (const member of this.byId.values()) {
      if (!member.connection || !member.acceptsOutages) continue;
      const own = member.protects ? outages.filter(({ caller }) => member.names.includes(caller)) : [];
      if (own.length === 0 && !member.knowsOutages) continue;
      member.knowsOutages = own.length > 0;
      const document: OutagesDocument = {
        dependencies: own.flatMap(({ callee, addresses }) => [callee, ...addresses]),
        remainingMs: MAX_OUTAGE_MS,
      };
      member.connection.send({ instanceUid: member.uid, customMessage: jsonMessage(OUTAGES, document) });
    }
  }

  expire(nowMs: number): void {
    for (const member of this.byId.values())
      if (nowMs - member.lastSeenAtMs > KEEP_SILENT_MS) this.forget(member);
    this.offers.clear();
  }

  private readRecoveries(member: Member, json: string | undefined, nowMs: number): void {
    const names = json === undefined ? [] : (parsedJson(z.array(z.string()), json) ?? []);
    if (names.length === 0) return;
    for (const outage of this.outages.hops) {
      const isMeant = [outage.callee, ...outage.addresses].some((name) => names.includes(name));
      if (isMeant && member.names.includes(outage.caller)) this.onRecovered(outage, nowMs);
    }
  }

  private offerIfChanged(member: Member, receivedHash: Uint8Array | undefined, nowMs: number) {
    if (!member.acceptsOrders) return undefined;
    const key = JSON.stringify(member.names);
    const offer = this.offers.get(key) ?? offerFor(member.names, this.orders);
    this.offers.set(key, offer);
    member.offer = offer;
    return receivedHash && offer.hash.equals(receivedHash)
      ? undefined
      : { remoteConfig: remoteConfigOf(offer, nowMs) };
  }

  private admit(uid: Uint8Array, nowMs: number): Member | undefined {
    if (this.byId.size >= MAX_AGENTS) this.forgetSilent(nowMs);
    if (this.byId.size >= MAX_AGENTS) return undefined;
    const member = new Member(idOf(uid), uid);
    this.byId.set(member.id, member);
    return member;
  }

  private forgetSilent(nowMs: number): void {
    for (const member of this.byId.values()) if (!member.isConnected(nowMs)) this.forget(member);
  }

  /**
   * Frees memory for reports: it forgets silent instances first, and then shortens the largest reports. No live agent
   * is turned away for lack of room, since it would then get no order. A tenth is freed at once, so that this runs
   * seldom.
   */
  private makeRoomForReports(nowMs: number): void {
    this.forgetSilent(nowMs);
    for (const member of this.members().sort((a, b) => b.reportBytes - a.reportBytes)) {
      if (this.reportBytes <= MAX_REPORT_BYTES * 0.9) return;
      this.reportBytes -= member.reportBytes;
      member.shortenReport();
      this.reportBytes += member.reportBytes;
    }
  }

  private attach(member: Member, connection: AgentConnection | undefined): void {
    if (member.connection) this.byConnection.get(member.connection)?.delete(member);
    member.connection = connection;
    member.offer = undefined;
    if (connection)
      this.byConnection.set(connection, (this.byConnection.get(connection) ?? new Set<Member>()).add(member));
  }

  private forget(member: Member): void {
    this.byId.delete(member.id);
    this.reportBytes -= member.reportBytes;
    if (member.connection) this.byConnection.get(member.connection)?.delete(member);
  }
}

function unavailable(instanceUid: Uint8Array): ServerToAgent {
  const errorResponse = {
    type: ERROR_TYPE.unavailable,
    errorMessage: 'This collector holds as many agents as it can.',
    retryInfo: { retryAfterNanoseconds: RETRY_AFTER_SECONDS * 1e9 },
  };
  return { instanceUid, errorResponse };
}

function idOf(uid: Uint8Array): string {
  return Buffer.from(uid)
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

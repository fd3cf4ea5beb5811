/** What the JSON API takes and answers about orders and agents. Types only, so that the page can import them. */
import type {
  AgentMode,
  AgentReport,
  OrderAction,
  UnseenClient,
} from '../../conventions/control/documents.js';

export type { AgentMode, OrderAction };

/** The body of `POST /api/v1/orders`, and the query of `GET /api/v1/orders/preview`. */
export interface OrderRequest {
  action: OrderAction;
  /** An incident's root cause, a name in an agent's file, or `host:port`. */
  dependency: string;
  /** Only this caller. Left out, every caller, and for `stop-retries` the hops above them too. */
  service?: string;
  /** 30 minutes by default, 24 hours at most. */
  forMs?: number;
  reason?: string;
  /** Who gives it, in their own words. */
  by?: string;
}

/** One caller and callee that an order covers. */
export interface OrderHop {
  caller: string;
  callee: string;
  /** The addresses at which spans show the caller reaching the callee. */
  addresses: string[];
}

/** Who did something, when and why. `from` is the address that the request came from. */
export interface OrderSignature {
  atMs: number;
  by: string | null;
  from: string;
  reason: string | null;
}

/** An order as it is stored. */
export interface OrderRecord {
  id: string;
  action: OrderAction;
  dependency: string;
  service: string | null;
  given: OrderSignature;
  /** Each later time that it was given again, to last longer or to prevail over another order. */
  renewals?: OrderSignature[];
  expiresAtMs: number;
  /** Set once the collector has seen it lapse, so that no clock can bring it back. */
  hasLapsed?: true;
  /** Attempts a second at the dependency when it was given, if spans showed any. */
  loadBeforePerSecond?: number;
  undone: OrderSignature | null;
  /** `sinceMs` is later than `given.atMs` for a hop that spans showed only afterwards. */
  hops: (OrderHop & { sinceMs: number })[];
}

/** A caller whose calls an order does not change, on some of its instances or on all. */
export interface UnreachedCaller {
  caller: string;
  callee: string;
  reason:
    | 'no-agent'
    | 'link-lost'
    | 'unknown-address'
    | 'mode-off'
    | 'unseen-client'
    | 'redelivery'
    | 'outside'
    | 'overruled'
    | 'not-applied'
    | 'still-retrying'
    | 'other-service';
  retriesPerSecond: number;
  /** The reason, in a sentence. */
  text: string;
}

/** What the answer to any change may add to the record that it changed. */
export interface ChangeReceipt {
  /** The same order or silence was standing already, and this is that one. */
  repeated?: true;
  /** The change is in force but not on disk. This sentence says why. */
  unsaved?: string;
}

/** With a `ChangeReceipt`, the answer of `POST /api/v1/orders` and of `DELETE /api/v1/orders/:id`. */
export interface Order extends Omit<OrderRecord, 'loadBeforePerSecond' | 'hasLapsed'> {
  /**
   * `resting`: a later order to `observe` overrides it. `suspended`: the collector has no control token. Both can
   * become active again.
   */
  status: 'active' | 'resting' | 'suspended' | 'lapsed' | 'undone';
  /** One phrase, such as "stop the retries of every service to db". */
  summary: string;
  /** Connected instances that it concerns, and how many of them say that it is in force. */
  instances: { connected: number; applied: number };
  /** Attempts a second at the dependency. Null where spans show none, and `now` once the order has ended. */
  load: { beforePerSecond: number | null; nowPerSecond: number | null };
  /** Those that retry most come first. Empty unless the order is active. */
  unreached: UnreachedCaller[];
  /** All this, ready to show. The tone is `good` only if the order reaches every caller. */
  effect: { tone: 'good' | 'warning' | 'neutral'; headline: string; load: string | null };
}

/** `GET /api/v1/orders`: those that have not ended first, then the newest. */
export interface OrdersAnswer {
  /** False unless the collector has `STORMGAUGE_CONTROL_TOKEN`. */
  enabled: boolean;
  orders: Order[];
}

export interface OrderPreview {
  summary: string;
  forMs: number;
  /** From the users' entry down to the dependency. A hop with no instances has no agent to obey. */
  hops: (OrderHop & { instances: number; retriesPerSecond: number })[];
  instances: number;
  /** Attempts a second at the dependency. Null if no recent spans show any. */
  load: { nowPerSecond: number; expectedPerSecond: number; withoutRetriesPerSecond: number } | null;
  /** Requests a second that a retry saves now and that would fail. Null if the spans cannot tell. */
  users: { requestsPerSecond: number; wouldFailPerSecond: number } | null;
  /** Each of the two in a sentence, ready to show. */
  effects: { load: string; users: string };
  /** Whole sentences on what would keep it from working. */
  warnings: string[];
}

/** `GET /api/v1/orders/preview?action=&dependency=&service=&forMs=`. It changes nothing. */
export interface PreviewAnswer {
  preview: OrderPreview;
}

export interface AuditEntry {
  atMs: number;
  event: 'given' | 'renewed' | 'widened' | 'undone' | 'lapsed' | 'silenced' | 'lifted' | 'acknowledged';
  /** Null for a silence or an acknowledgement. */
  orderId: string | null;
  dependency: string;
  by: string | null;
  from: string | null;
  reason: string | null;
  /** All of it in a sentence, as in the incident's timeline. */
  text: string;
}

/** `GET /api/v1/audit`: newest first. */
export interface AuditAnswer {
  audit: AuditEntry[];
}

/** One process, or worker thread, that has connected over OpAMP. */
export interface AgentInstance {
  id: string;
  service: string;
  /** Such as `host:pid`. */
  instance: string;
  version: string | null;
  /** Null for an OpAMP client that is not a stormgauge agent. */
  mode: AgentMode | null;
  dependencies: AgentReport['dependencies'];
  /** Mistakes in its configuration, and orders that it rejected. */
  faults: string[];
  unseenClients: UnseenClient[];
  /** The ids of the orders in force there. An agent keeps every order, in case it comes to call the dependency. */
  orders: string[];
  /** Those of them that are about something it is known to call. */
  relevantOrders: string[];
  /** `silent`: it has stopped answering, or its link has closed while its service's spans still arrive. */
  status: 'connected' | 'silent';
  lastSeenAtMs: number;
}

/** `GET /api/v1/agents?service=` */
export interface AgentsAnswer {
  agents: AgentInstance[];
  /** Services that send spans, but of which no instance has connected. */
  servicesWithoutAgent: string[];
  /** Services whose spans still arrive, although all their instances have gone silent. */
  servicesWithoutLink: string[];
  /** Dependencies that the collector is telling a service's agents in `protect` are down. */
  outages: { caller: string; callee: string; sinceMs: number }[];
}

/** The instances of one service, summed. */
export interface FleetService {
  service: string;
  /** With no instance connected, it is `link-lost` while its spans still arrive, and else `silent`. */
  state: 'connected' | 'link-lost' | 'silent';
  connected: number;
  silent: number;
  /** Each with the number of connected instances that it holds for. */
  versions: { version: string; instances: number }[];
  modes: { mode: AgentMode; instances: number }[];
  dependencies: { name: string; mode: AgentMode; retriesStopped: boolean; instances: number }[];
  faults: { text: string; instances: number }[];
  unseenClients: (UnseenClient & { instances: number })[];
  /** Only those that concern it. */
  orders: { id: string; instances: number }[];
}

/** `GET /api/v1/fleet`: small enough to poll, however many instances there are. */
export interface FleetAnswer extends Omit<AgentsAnswer, 'agents'> {
  services: FleetService[];
}

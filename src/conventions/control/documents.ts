/** The JSON documents that travel over OpAMP: orders and outages down, the agent's report and recoveries up. */

export const ORDER_ACTIONS = ['stop-retries', 'protect', 'observe'] as const;
export type OrderAction = (typeof ORDER_ACTIONS)[number];

export const DEFAULT_ORDER_MS = 30 * 60_000;
export const MAX_ORDER_MS = 24 * 3_600_000;
export const MAX_ACTIVE_ORDERS = 100;
export const MAX_OUTAGE_MS = 5000;

/** The name of our file in the remote configuration, and in the effective configuration. */
export const CONFIG_FILE = 'stormgauge';
/** Outages are renewed too often to be configuration, so they are a custom message. */
export const OUTAGES = { capability: 'stormgauge.outages/v1', type: 'outages' } as const;
/** The answer to that: the names in an outage at which an attempt has just succeeded, as a JSON list. */
export const RECOVERED = { capability: OUTAGES.capability, type: 'recovered' } as const;

/** The remote configuration: all the orders in force for this service, oldest first. */
export interface OrdersDocument {
  orders: {
    id: string;
    action: OrderAction;
    /** Names in the agent's file, or `host:port`. */
    dependencies: string[];
    /** A duration, so that the two clocks need not agree. */
    remainingMs: number;
  }[];
}

/** Replaces the one before, so an empty list lifts every outage. */
export interface OutagesDocument {
  dependencies: string[];
  remainingMs: number;
}

export type AgentMode = 'off' | 'observe' | 'protect';

/** A client whose connections the agent sees, but not its calls. No order reaches it. */
export interface UnseenClient {
  /** `host:port`, or a socket's path. */
  address: string;
  /** A package, or the application's own file, which may be a bundle. */
  client: string;
  /** What to do about it, as plain text. */
  advice: string;
}

/** The effective configuration. */
export interface AgentReport {
  mode: AgentMode;
  dependencies: {
    name: string;
    /** The mode in force, with any order. */
    mode: AgentMode;
    /** The mode that applies when no order is in force. */
    configuredMode: AgentMode;
    retriesStopped: boolean;
    /** The addresses in the orders in force that the agent's file gives this name to, if any. */
    orderedAs?: string[];
  }[];
  /** Mistakes in its configuration. */
  faults: string[];
  /** Absent from the report of an older agent. */
  unseenClients?: UnseenClient[];
  /** The ids of the orders in force. */
  orders: string[];
}

/** What the chain and its service processes say to each other over IPC. */
import type { Fault } from '../faults.js';
import type { ClientName } from './clients.js';

export type Role = { kind: 'caller'; client: ClientName } | { kind: 'db'; seed: number };

export type Command =
  { kind: 'call'; url: string } | { kind: 'faults'; faults: Fault[] } | { kind: 'report' };

/** Sent once on listening, and then in answer to each command. */
export interface Reply {
  port: number;
  /** Since the last reply. */
  arrivalsMs: number[];
}

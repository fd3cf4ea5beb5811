/** What the chain and its service processes say to each other over IPC. */
import type { InjectedFault } from '../faults.js';
import type { ClientName } from './clients.js';

export type ServiceRole = { kind: 'caller'; client: ClientName } | { kind: 'db'; seed: number };

export type ServiceCommand =
  { kind: 'call'; url: string } | { kind: 'faults'; faults: InjectedFault[] } | { kind: 'report' };

/** Sent once on listening, and then in answer to each command. */
export interface Reply {
  port: number;
  /** Since the last reply. */
  arrivalsMs: number[];
}

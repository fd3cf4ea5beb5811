/**
 * As with a Prometheus alert, a service is inactive while it fails no more than usual, and otherwise in one of these:
 *
 *     inactive ──▶ pending ──▶ firing ──▶ resolved ──▶ inactive
 *         ▲           │           ▲           │
 *         └── lull ───┘           └─ relapse ─┘
 */
import type { Report } from '../describe/report.js';
import type { Health } from '../detect/health.js';
import type { Updates } from './updates.js';

export type Case = Pending | Firing | Resolved;

/** It fails more than usual. Nothing is shown or sent. */
export interface Pending {
  state: 'pending';
  service: Health;
}

export interface Firing {
  state: 'firing';
  report: Report;
  updates: Updates;
  /** The root cause, under each of its names. */
  roots: Set<Health>;
  /** The services above the root cause whose failures this incident accounts for. */
  upstream: Map<Health, UpstreamRole>;
  /** When the fault last showed. It is moved forward by the collector's downtime, which must not count as quiet. */
  lastSignAtMs: number;
  longestLullMs: number;
}

/** A `storming` service would be an incident by itself, so it keeps this one firing after the root recovers. */
export type UpstreamRole = 'affected' | 'storming';

/** It is remembered for a while, so that a fault that returns is the same incident. */
export interface Resolved extends Pick<Firing, 'report' | 'lastSignAtMs' | 'longestLullMs'> {
  state: 'resolved';
}

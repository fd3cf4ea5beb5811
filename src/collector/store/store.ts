/**
 * Incidents and undelivered alerts. Memory holds the truth and the database follows it, so a disk that
 * fails stops neither detection nor alerts, and catches up when it works again.
 */
import { join } from 'node:path';
import type { Incident } from '../../analysis/incident.js';
import type { Log } from '../log.js';
import { SetupError } from '../setup-error.js';
import { Database, isDamage, setAside } from './database.js';
import { lockFolder } from './folder-lock.js';
import type { Delivery, Notification } from './records.js';

const RETRY_MS = 5000;
/** Long enough for an alert on the store's health to fire. */
const REPORT_DAMAGE_MS = 10 * 60_000;

export interface Retention {
  retentionMs: number;
  maxIncidents: number;
}

export class Store {
  private readonly incidentsById = new Map<string, Incident>();
  private readonly deliveriesById = new Map<number, Delivery>();
  private readonly unsaved = { incidents: new Set<string>(), deliveries: new Set<number>() };
  private database: Database | undefined;
  private unlock: (() => void) | undefined;
  private failure: { text: string; atMs: number } | undefined;
  private damage: { text: string; atMs: number } | undefined;
  private lastDeliveryId = 0;

  /** With no folder, nothing outlives the process. */
  constructor(
    private readonly folder: string | undefined,
    private readonly log: Log,
    nowMs: number,
  ) {
    try {
      this.write(nowMs);
    } catch (error) {
      if (!(error instanceof SetupError)) this.fail(error, nowMs);
      else {
        this.unlock?.();
        throw error;
      }
    }
  }

  /** Firing first, then newest first. */
  incidents(): Incident[] {
    const rank = (incident: Incident) => Number(incident.status === 'resolved');
    return [...this.incidentsById.values()].sort(
      (a, b) => rank(a) - rank(b) || b.detectedAtMs - a.detectedAtMs,
    );
  }

  /** Oldest first. */
  deliveries(): Delivery[] {
    return [...this.deliveriesById.values()].sort((a, b) => a.id - b.id);
  }

  problem(): string | null {
    return (this.failure ?? this.damage)?.text ?? null;
  }

  put(incident: Incident): void {
    this.incidentsById.set(incident.id, incident);
    this.unsaved.incidents.add(incident.id);
  }

  enqueue(receiver: string, notification: Notification): void {
    // Ids follow the clock, so that they clash with none in a database that could not be read yet.
    const id = Math.max(this.lastDeliveryId + 1, Math.floor(notification.atMs));
    this.lastDeliveryId = id;
    this.deliveriesById.set(id, { id, receiver, notification });
    this.unsaved.deliveries.add(id);
  }

  dequeue({ id }: Delivery): void {
    this.deliveriesById.delete(id);
    this.unsaved.deliveries.add(id);
  }

  /** Drops resolved incidents and undelivered alerts past the limits. A firing incident always stays. */
  prune({ retentionMs, maxIncidents }: Retention, nowMs: number): void {
    for (const [index, { id, resolvedAtMs }] of this.incidents().entries()) {
      if (resolvedAtMs === null || (index < maxIncidents && nowMs - resolvedAtMs <= retentionMs)) continue;
      this.incidentsById.delete(id);
      this.unsaved.incidents.add(id);
    }
    for (const delivery of this.deliveriesById.values()) {
      if (nowMs - delivery.notification.atMs <= retentionMs) continue;
      this.dequeue(delivery);
      this.log.error({ receiver: delivery.receiver }, 'An alert passed the retention limit undelivered.');
    }
  }

  /** Writes what has changed. It never throws. */
  flush(nowMs: number): void {
    if (this.damage && nowMs - this.damage.atMs > REPORT_DAMAGE_MS) this.damage = undefined;
    if (this.failure && nowMs - this.failure.atMs < RETRY_MS) return;
    try {
      this.write(nowMs);
      if (this.failure) this.log.info({}, 'The database takes writes again, and has caught up.');
      this.failure = undefined;
    } catch (error) {
      this.fail(error, nowMs);
    }
  }

  close(nowMs: number): void {
    if (this.failure) this.failure.atMs = Number.NEGATIVE_INFINITY;
    this.flush(nowMs);
    this.database?.close();
    this.unlock?.();
  }

  private write(nowMs: number): void {
    if (this.folder !== undefined) {
      this.unlock ??= lockFolder(this.folder);
      const path = join(this.folder, 'stormgauge.db');
      try {
        this.writeTo(path);
      } catch (error) {
        if (!isDamage(error)) throw error;
        this.startAfresh(path, nowMs);
        this.writeTo(path);
      }
    }
    this.unsaved.incidents.clear();
    this.unsaved.deliveries.clear();
  }

  private writeTo(path: string): void {
    const database = this.database ?? this.load(path);
    const { incidents, deliveries } = this.unsaved;
    if (incidents.size + deliveries.size === 0) return;
    database.write([
      ...[...incidents].map((id) => ({
        table: 'incidents' as const,
        id,
        record: this.incidentsById.get(id),
      })),
      ...[...deliveries].map((id) => ({
        table: 'deliveries' as const,
        id,
        record: this.deliveriesById.get(id),
      })),
    ]);
  }

  private load(path: string): Database {
    const database = new Database(path);
    try {
      for (const incident of database.read('incidents'))
        if (!this.unsaved.incidents.has(incident.id)) this.incidentsById.set(incident.id, incident);
      for (const delivery of database.read('deliveries')) {
        if (!this.unsaved.deliveries.has(delivery.id)) this.deliveriesById.set(delivery.id, delivery);
        this.lastDeliveryId = Math.max(this.lastDeliveryId, delivery.id);
      }
    } catch (error) {
      database.close();
      throw error;
    }
    this.database = database;
    return database;
  }

  private startAfresh(path: string, nowMs: number): void {
    this.database?.close();
    this.database = undefined;
    const text = `The database was damaged. It is kept as ${setAside(path, nowMs)}, and a new one was started.`;
    this.damage = { text, atMs: nowMs };
    this.log.error({}, text);
    for (const id of this.incidentsById.keys()) this.unsaved.incidents.add(id);
    for (const id of this.deliveriesById.keys()) this.unsaved.deliveries.add(id);
  }

  private fail(error: unknown, nowMs: number): void {
    const text = `Cannot write to the database in ${this.folder}: ${(error as Error).message}. Detection and alerts go on, but a restart would lose what is new.`;
    if (text !== this.failure?.text) this.log.error({}, text);
    this.failure = { text, atMs: nowMs };
  }
}

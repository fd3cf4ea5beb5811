// Runs a handler at most once for each client's Idempotency-Key, and gives duplicates the first answer.
import { randomUUID } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { RefusalReason } from '../../conventions/reasons.js';
import {
  judgeDuplicate,
  type KeyRecord,
  parseIdempotencyKey,
  type StoredAnswer,
} from '../../policy/inbound/idempotency.js';
import { sha256Of } from '../defences/visit.js';
import type { KeyStore } from './key-store.js';
import type { PluginOptions } from './options.js';

const DEFAULT_TIMES = { expiryMs: 86_400_000, leaseMs: 30_000, longestRunMs: 300_000 };
const LARGEST_ANSWER_BYTES = 1024 * 1024;
/** These describe one transfer, or belong to one browser. */
const UNSTORED_HEADERS = new Set(['content-length', 'transfer-encoding', 'connection', 'date', 'set-cookie']);

interface Claim {
  readonly key: string;
  readonly fingerprint: string;
  /** What the store holds while this request owns the key. */
  text: string;
  readonly renewal: NodeJS.Timeout;
}

export class Idempotency {
  private readonly claims = new WeakMap<FastifyRequest, Claim>();
  private readonly times: typeof DEFAULT_TIMES;

  constructor(
    private readonly store: KeyStore,
    times: PluginOptions['idempotency'],
  ) {
    this.times = { ...DEFAULT_TIMES, ...times };
  }

  /** Undefined means that the handler is to run. */
  async begin(
    request: FastifyRequest,
    client: string | undefined,
    isRequired: boolean,
  ): Promise<RefusalReason | StoredAnswer | undefined> {
    const header = request.headers['idempotency-key'];
    if (header === undefined && !isRequired) return undefined;
    const given = parseIdempotencyKey(String(header ?? ''));
    if (given === undefined) return 'idempotency-key-invalid';
    // Unidentified clients would share one set of keys, and could read each other's stored answers.
    if (!client) return 'idempotency-client-unknown';

    const key = sha256Of(JSON.stringify([client, given]));
    const fingerprint = sha256Of(
      JSON.stringify([request.method, request.url, request.body], (_, value) =>
        typeof value === 'bigint' ? String(value) : value,
      ),
    );
    const text = JSON.stringify({ state: 'running', fingerprint, owner: randomUUID() } satisfies KeyRecord);
    try {
      const stored =
        (await this.store.formerly?.(key)) ?? (await this.store.swap(key, text, text, this.times.leaseMs));
      if (stored !== null) return judgeDuplicate(JSON.parse(stored) as KeyRecord, fingerprint);
    } catch (error) {
      request.log.error({ err: error }, 'stormgauge could not reach its store of idempotency keys');
      // The claim may still be queued in the Redis client. If it went through later, it would block the client's retry.
      this.store.swap(key, text, '', 0).catch(() => {});
      return 'store-unavailable';
    }
    const stopAtMs = performance.now() + this.times.longestRunMs;
    const renewal = setInterval(() => {
      if (performance.now() >= stopAtMs) clearInterval(renewal);
      else this.store.swap(key, text, text, this.times.leaseMs).catch(() => {});
    }, this.times.leaseMs / 3).unref();
    this.claims.set(request, { key, fingerprint, text, renewal });
    return undefined;
  }

  /** Keeps the answer that is about to be sent. A 5xx or 429 frees the key, so that a retry can run. */
  async finish(request: FastifyRequest, reply: FastifyReply, payload: unknown): Promise<void> {
    const claim = this.claims.get(request);
    if (!claim) return;
    const status = reply.statusCode;
    const body = payload == null || typeof payload === 'string' ? Buffer.from(payload ?? '') : payload;
    if (status >= 500 || status === 429) await this.write(request, claim, undefined);
    else if (!Buffer.isBuffer(body) || body.length > LARGEST_ANSWER_BYTES) await this.finishUnseen(request);
    else {
      const headers = Object.fromEntries(
        Object.entries(reply.getHeaders()).filter(([name]) => !UNSTORED_HEADERS.has(name)),
      );
      await this.write(request, claim, {
        state: 'finished',
        fingerprint: claim.fingerprint,
        answer: { status, headers, body: body.toString('base64') },
      });
    }
    this.claims.delete(request);
  }

  /**
   * Marks the key as used when the handler has finished but its answer was not seen. An answer that comes later
   * replaces the mark.
   */
  async finishUnseen(request: FastifyRequest): Promise<void> {
    const claim = this.claims.get(request);
    if (claim) await this.write(request, claim, { state: 'finished', fingerprint: claim.fingerprint });
  }

  private async write(request: FastifyRequest, claim: Claim, record: KeyRecord | undefined): Promise<void> {
    const expected = claim.text;
    claim.text = JSON.stringify(record ?? null);
    clearInterval(claim.renewal);
    try {
      await this.store.swap(claim.key, expected, claim.text, record ? this.times.expiryMs : 0);
    } catch (error) {
      request.log.error({ err: error }, 'stormgauge could not store an answer, so a duplicate may run again');
    }
  }
}

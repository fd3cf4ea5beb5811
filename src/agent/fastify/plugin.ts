// The defences as Fastify hooks, with options for each route.
import type { FastifyInstance, FastifyReply, FastifyRequest, RouteHandlerMethod } from 'fastify';
import { outcomeOfStatus } from '../../policy/classification.js';
import { systemClock } from '../../policy/clock.js';
import { DEFAULT_BUCKET, Defences } from '../../policy/inbound/defences.js';
import { PROBLEM_TYPE, problemOf, type Refusal, refuse } from '../../policy/inbound/refusal.js';
import { CANCELLED } from '../../policy/outcome.js';
import { spendInRedis } from '../defences/redis-buckets.js';
import { defaultPrefix, type RedisPrefix } from '../defences/redis-prefix.js';
import { clientOf, isMarkedRetry, isNewConnection, NODE_RUNTIME } from '../defences/visit.js';
import { statedTimeoutMsOf } from '../inbound/signals.js';
import { sharedAgent } from '../shared.js';
import { Idempotency } from './idempotency.js';
import { memoryStore, redisStore } from './key-store.js';
import { checkOptions, PLUGIN_CHECKS, type PluginOptions, ROUTE_CHECKS } from './options.js';

export async function defend(app: FastifyInstance, options: PluginOptions): Promise<void> {
  checkOptions(options, PLUGIN_CHECKS, 'the plugin');
  // The limits come first, so that a refused request costs nothing more.
  if ((options.shedding ?? 'off') !== 'off' || options.clientConcurrency || options.clientRetries)
    addLimits(app, options);
  addCallerSignal(app);
  addIdempotency(app, options);
}

/** Counts the refusal, and sends it unless under `observe`. Says whether it was sent. */
function sendRefusal(reply: FastifyReply, refusal: Refusal, { mode = 'protect' }: PluginOptions): boolean {
  sharedAgent()?.reportRefusal(refusal.reason, mode === 'protect');
  if (mode !== 'protect') return false;
  reply
    .code(refusal.status)
    .headers(refusal.headers ?? {})
    .type(PROBLEM_TYPE)
    .send(problemOf(refusal));
  return true;
}

/** Fastify's own `request.signal` will not do, since it also fires as soon as a request's body has been read. */
function addCallerSignal(app: FastifyInstance): void {
  const replies = new WeakMap<FastifyRequest, FastifyReply>();
  const signals = new WeakMap<FastifyRequest, AbortSignal>();
  app.addHook('onRequest', (request, reply, next) => {
    replies.set(request, reply);
    next();
  });
  app.decorateRequest('callerSignal', {
    getter() {
      const known = signals.get(this);
      if (known) return known;
      const controller = new AbortController();
      const response = replies.get(this)?.raw;
      const onClose = () => response?.writableEnded || controller.abort();
      if (this.socket?.destroyed) onClose();
      else response?.once('close', onClose);
      signals.set(this, controller.signal);
      return controller.signal;
    },
  });
}

function prefixOf({ redisPrefix }: PluginOptions): RedisPrefix {
  return redisPrefix === undefined ? defaultPrefix('stormgauge:') : { current: redisPrefix };
}

function addLimits(app: FastifyInstance, options: PluginOptions): void {
  const { shedding, clientConcurrency, clientRetries, redis } = options;
  const bucket = clientRetries
    ? { ...DEFAULT_BUCKET, ...(clientRetries !== true && clientRetries) }
    : undefined;
  const runtime = { ...NODE_RUNTIME, spendShared: redis && spendInRedis(redis, prefixOf(options)) };
  const defences = new Defences({ shedding, clientConcurrency, clientRetries: bucket }, runtime);
  const stopWatching = sharedAgent()?.watchLimit(() => defences.limit(systemClock.nowMs()));
  app.addHook('onClose', async () => stopWatching?.());

  app.addHook('onRequest', (request, reply, next) => {
    const header = (name: string) => request.headers[name]?.toString();
    const verdict = defences.admit(
      {
        method: request.method,
        path: request.url,
        client: clientOf(options.client?.(request)?.toString() || `address ${request.ip}`, request.socket),
        priority: request.routeOptions.config.stormgauge?.priority ?? 'normal',
        isMarkedRetry: isMarkedRetry(header),
        isNewConnection: isNewConnection(request.raw.httpVersionMajor === 1 ? request.socket : undefined),
        remainingMs: statedTimeoutMsOf(header),
      },
      systemClock.nowMs(),
    );
    if (verdict && 'reason' in verdict) {
      if (sendRefusal(reply, verdict, options)) return;
    } else if (verdict) {
      const { raw } = reply;
      const release = () =>
        verdict.release(
          raw.writableEnded ? outcomeOfStatus(raw.statusCode, () => undefined, Date.now) : CANCELLED,
          systemClock.nowMs(),
        );
      // An earlier hook may have taken long enough for the caller to leave.
      if (request.socket?.destroyed) release();
      else raw.once('close', release);
    }
    next();
  });
}

function addIdempotency(app: FastifyInstance, options: PluginOptions): void {
  const { redis, client, mode = 'protect' } = options;
  const idempotency = new Idempotency(
    redis ? redisStore(redis, prefixOf(options)) : memoryStore(),
    options.idempotency,
  );
  const guarded = new WeakSet<object>();
  const answering = new WeakSet<FastifyRequest>();

  // The handler itself is wrapped, so that a stored answer is given only after the route's own authentication.
  const guard = (handler: RouteHandlerMethod, isRequired: boolean): RouteHandlerMethod =>
    async function (request, reply) {
      const verdict = await idempotency.begin(request, client?.(request)?.toString(), isRequired);
      if (typeof verdict === 'string') {
        if (sendRefusal(reply, refuse(verdict, Math.random), options)) return reply;
      } else if (verdict && mode === 'protect')
        return reply
          .code(verdict.status)
          .headers({ ...verdict.headers, 'idempotent-replayed': 'true' })
          .send(Buffer.from(verdict.body, 'base64'));
      const result = handler.call(this, request, reply);
      // A handler that is not async and returns nothing will answer later.
      if (result === undefined) return reply;
      const value = await result;
      // An answer that is still being stored has not gone out yet, and Fastify would send a second.
      if (value === undefined && answering.has(request)) return reply;
      // Fastify sends nothing for an empty result if the caller has left, or if the handler wrote its own answer.
      if (value === undefined && result !== reply && (request.socket?.destroyed || reply.sent))
        await idempotency.finishUnseen(request);
      return value;
    };

  app.addHook('onRoute', (route) => {
    const own = route.config?.stormgauge;
    if (!own) return;
    const where = `the route ${route.method} ${route.url}`;
    checkOptions(own, ROUTE_CHECKS, where);
    if (!own.idempotency) return;
    if (!client)
      throw new TypeError(
        `stormgauge: ${where} uses idempotency keys, which are scoped to a client. Give the plugin its "client" option.`,
      );
    route.handler = guard(route.handler, own.idempotency === 'required');
    guarded.add(own);
  });
  app.addHook('onRequest', (request, _, next) => {
    const own = request.routeOptions.config.stormgauge;
    if (!own?.idempotency || guarded.has(own)) next();
    else
      next(
        new Error(
          'stormgauge: this route was added before the plugin had loaded. Await app.register(…) first.',
        ),
      );
  });
  app.addHook('onSend', (request, reply, payload, next) => {
    if (!request.routeOptions.config.stormgauge?.idempotency) return next();
    answering.add(request);
    idempotency.finish(request, reply, payload).then(() => next(), next);
  });
}

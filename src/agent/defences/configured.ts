// The defences that one `inbound` section asks for. Only an agent that has such a section loads this.
import type { IncomingMessage } from 'node:http';
import type * as Ioredis from 'ioredis';
import proxyAddress from 'proxy-addr';
import { systemClock } from '../../policy/clock.js';
import { type Admission, DEFAULT_BUCKET, Defences } from '../../policy/inbound/defences.js';
import type { Refusal } from '../../policy/inbound/refusal.js';
import type { SharedSpend } from '../../policy/inbound/retry-buckets.js';
import { matchesPath } from '../config/match.js';
import { asExporter } from '../frame.js';
import type { InboundRequest } from '../inbound/request.js';
import type { Scope } from '../scope.js';
import { serviceName } from '../telemetry/service.js';
import { messageOf, warnOnce } from '../warn.js';
import { spendInRedis } from './redis-buckets.js';
import { defaultPrefix } from './redis-prefix.js';
import type { InboundSettings } from './schema.js';
import { clientOf, isMarkedRetry, isNewConnection, NODE_RUNTIME } from './visit.js';

export class ConfiguredDefences {
  readonly defences: Defences;
  private readonly isTrusted: (address: string, hop: number) => boolean;

  constructor(private readonly settings: InboundSettings) {
    const { concurrency, retries, trustedProxies = [] } = settings.clients ?? {};
    const clientRetries = retries && { ...DEFAULT_BUCKET, ...retries };
    const spendShared = retries?.redisUrlVariable ? sharedSpendOf(retries.redisUrlVariable) : undefined;
    this.defences = new Defences(
      { shedding: settings.shedding, clientConcurrency: concurrency, clientRetries },
      { ...NODE_RUNTIME, spendShared },
    );
    this.isTrusted = proxyAddress.compile(trustedProxies);
  }

  admit(request: InboundRequest, scope: Scope): Refusal | Admission | undefined {
    const { method, path, header } = request;
    const { exempt, lowPriority } = this.settings;
    const isUnder = (prefixes: string[] = []) =>
      prefixes.some((prefix) => matchesPath({ host: '', pathPrefix: prefix.replace(/\/+$/, '') }, path));
    return this.defences.admit(
      {
        method,
        path,
        client: clientOf(this.nameOf(request), request.connection),
        priority: isUnder(exempt) ? 'exempt' : isUnder(lowPriority) ? 'low' : 'normal',
        isMarkedRetry: isMarkedRetry(header),
        isNewConnection: isNewConnection(request.connection),
        remainingMs: scope.deadlineAtMs - scope.startedAtMs,
      },
      scope.startedAtMs,
    );
  }

  private nameOf({ header, peer }: InboundRequest): string {
    const name = this.settings.clients?.header?.toLowerCase();
    const key = name && header(name);
    if (key) return key;
    const asHttp = {
      headers: { 'x-forwarded-for': header('x-forwarded-for') },
      socket: { remoteAddress: peer() ?? '' },
    };
    return `address ${proxyAddress(asHttp as unknown as IncomingMessage, this.isTrusted)}`;
  }
}

/** One connection for each variable, however often the file is reloaded. */
const spendsByVariable = new Map<string, SharedSpend | undefined>();

function sharedSpendOf(variable: string): SharedSpend | undefined {
  if (spendsByVariable.has(variable)) return spendsByVariable.get(variable);
  const warn = (error: unknown) =>
    warnOnce(
      'shared-buckets',
      `cannot share retry buckets through ${variable}: ${messageOf(error).split('\n')[0]}. This instance keeps its own.`,
    );
  spendsByVariable.set(variable, undefined);
  try {
    const url = process.env[variable];
    if (!url) throw new Error('it is not set');
    // The named export is missing from ioredis 4.
    const { default: Redis } = require('ioredis') as typeof Ioredis;
    // Reconnection is on demand, since a timer or an open socket would keep the host from exiting.
    const redis = new Redis(url, {
      lazyConnect: true,
      enableOfflineQueue: false,
      retryStrategy: null,
      commandTimeout: 1000,
    });
    redis.on('error', warn).on('connect', () => redis.stream.unref());
    const spend = spendInRedis(redis, defaultPrefix(`stormgauge:${serviceName()}:`));
    let connectAtMs = 0;
    const connect = () => {
      if ((redis.status !== 'wait' && redis.status !== 'end') || systemClock.nowMs() < connectAtMs) return;
      connectAtMs = systemClock.nowMs() + 1000;
      redis.connect().catch(warn);
    };
    asExporter(connect);
    spendsByVariable.set(variable, (client, bucket) =>
      asExporter(() => {
        connect();
        return spend(client, bucket);
      }),
    );
  } catch (error) {
    warn(error);
  }
  return spendsByVariable.get(variable);
}

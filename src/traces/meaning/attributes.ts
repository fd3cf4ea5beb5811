/** Every attribute spelling that we know, old and new, and the slot of a draft that it fills. */
import { ATTRIBUTE } from '../../conventions/attributes.js';
import { RETRY_MARKERS } from '../../conventions/outcomes.js';
import { hashText } from '../hash.js';
import { memo } from '../memo.js';

const header = (side: 'request' | 'response', name: string) =>
  [name, name.replaceAll('-', '_')].flatMap((spelling) => [
    `http.${side}.header.${spelling}`,
    `rpc.${side}.metadata.${spelling}`,
    `rpc.grpc.${side}.metadata.${spelling}`,
  ]);

/** Where a span has several spellings of one thing, the first listed wins. */
const GENERAL = {
  method: ['http.request.method', 'http.method'],
  originalMethod: ['http.request.method_original'],
  url: ['url.full', 'http.url'],
  path: ['url.path', 'http.target'],
  query: ['url.query'],
  zipkinPath: ['http.path', 'http.uri'],
  route: ['http.route', 'url.template'],
  httpStatus: ['http.response.status_code', 'http.status_code'],
  /** Spring's names. They are too common to mean HTTP on a span that has no URL. */
  bareMethod: ['method'],
  bareStatus: ['status'],
  host: ['server.address', 'net.peer.name', 'peer.hostname'],
  port: ['server.port', 'net.peer.port', 'peer.port'],
  hostHeader: ['http.host', 'http.request.header.host'],
  socketHost: ['network.peer.address', 'net.sock.peer.addr', 'net.peer.ip', 'peer.ipv4', 'peer.ipv6'],
  socketPort: ['network.peer.port', 'net.sock.peer.port'],
  socketAddress: ['upstream_address', 'peer.address'],
  client: ['client.address', 'http.client_ip'],
  peerService: ['service.peer.name', 'peer.service'],
  rpcSystem: ['rpc.system.name', 'rpc.system'],
  rpcService: ['rpc.service'],
  rpcMethod: ['rpc.method', 'grpc.method'],
  rpcStatus: [
    'rpc.status_code',
    'rpc.response.status_code',
    'rpc.grpc.status_code',
    'grpc.status_code',
    'rpc.connect_rpc.error_code',
  ],
  dbSystem: ['db.system.name', 'db.system', 'db.type'],
  dbStatement: ['db.query.text', 'db.statement', 'sql.query', 'cassandra.query'],
  dbOperation: ['db.operation.name', 'db.operation'],
  dbCollection: ['db.collection.name', 'db.sql.table', 'db.mongodb.collection'],
  dbStatus: ['db.response.status_code'],
  errorType: ['error.type'],
  errorTag: ['error'],
  errorMessage: ['otel.status_description', 'error.message', 'http.error_message', 'grpc.error_message'],
  statusTag: ['otel.status_code'],
  kindTag: ['span.kind'],
  envoyCluster: ['upstream_cluster.name', 'upstream_cluster'],
  envoyFlags: ['response_flags'],
  envoyCanceled: ['canceled'],
  queueSystem: ['messaging.system'],
  queueIsTemporary: ['messaging.destination.temporary', 'messaging.destination.anonymous'],
  routingKey: [
    'messaging.rabbitmq.destination.routing_key',
    'messaging.rabbitmq.routing_key',
    'rabbit.routing_key',
  ],
  queueOperation: ['messaging.operation.type', 'messaging.operation'],
  bullmqOperation: ['bullmq.queue.operation'],
  consumerGroup: [
    'messaging.consumer.group.name',
    'messaging.kafka.consumer.group',
    'messaging.destination.subscription.name',
  ],
  partition: [
    'messaging.destination.partition.id',
    'messaging.kafka.destination.partition',
    'messaging.kafka.source.partition',
    'messaging.kafka.partition',
  ],
  offset: ['messaging.kafka.offset', 'messaging.kafka.message.offset'],
  deliveries: [
    ATTRIBUTE.delivery,
    'bullmq.job.attempts_made',
    'bullmq.job.attempts.made',
    'messaging.servicebus.message.delivery_count',
    'messaging.gcp_pubsub.message.delivery_attempt',
  ],
  redeliveries: ['celery.retries', 'messaging.message.retry.count'],
  /** Read before the job runs, when BullMQ 5 has not counted the attempt yet and older versions have. */
  deliveriesAtLeast: ['messaging.bullmq.job.attempts'],
  celeryAction: ['celery.action'],
  celeryState: ['celery.state'],
  configuredName: [ATTRIBUTE.dependency],
  abandoned: [ATTRIBUTE.abandoned],
  file: [ATTRIBUTE.file],
  line: [ATTRIBUTE.line],
};

/** Those that `markers.ts` reads. */
const MARKERS = {
  traceState: ['w3c.tracestate'],
  envoyRetries: ['retry.count'],
  envoyAttempt: header('request', RETRY_MARKERS.envoy.header),
  resends: [ATTRIBUTE.resendCount, 'http.resend_count', 'http.retry_count'],
  grpcRetries: [
    'previous-rpc-attempts',
    'grpc.previous-rpc-attempts',
    ...header('request', RETRY_MARKERS.grpc.header),
  ],
  awsRequest: header('request', RETRY_MARKERS.aws.header),
  stainlessRetries: header('request', RETRY_MARKERS.stainless.header),
  retryAfterMs: [
    ATTRIBUTE.retryAfterMs,
    ...header('response', 'retry-after-ms'),
    ...header('response', 'grpc-retry-pushback-ms'),
  ],
  retryAfter: header('response', 'retry-after'),
  idempotencyKey: [...header('request', 'idempotency-key'), ...header('request', 'x-idempotency-key')],
  invocationId: header('request', 'amz-sdk-invocation-id'),
  sdkRetries: ['retry_attempts'],
  queueName: [
    'messaging.destination.name',
    'messaging.destination',
    'messaging.source.name',
    'bullmq.queue.name',
    // Zipkin's own tracers.
    'rabbit.queue',
    'kafka.topic',
    'jms.queue',
    'jms.topic',
  ],
  messageId: ['messaging.message.id', 'messaging.message_id', 'bullmq.job.id'],
  retrier: [ATTRIBUTE.retrier],
  requestKey: [ATTRIBUTE.requestKey],
  agentMode: [ATTRIBUTE.mode],
  agentAttempt: [ATTRIBUTE.attempt],
  agentIdempotencyKey: [ATTRIBUTE.idempotencyKey],
  denied: [ATTRIBUTE.denied],
  wouldDeny: [ATTRIBUTE.wouldDeny],
  heldMs: [ATTRIBUTE.heldMs],
  heldBeforeMs: [ATTRIBUTE.heldBeforeMs],
  wouldHold: [ATTRIBUTE.wouldHold],
  refused: [ATTRIBUTE.refused],
  wouldRefuse: [ATTRIBUTE.wouldRefuse],
};

const SPELLINGS = { ...GENERAL, ...MARKERS };

export const SLOT_COUNT = Object.keys(SPELLINGS).length;
export const SLOT = Object.fromEntries(Object.keys(SPELLINGS).map((name, slot) => [name, slot])) as Readonly<
  Record<keyof typeof SPELLINGS, number>
>;

/** What to do with an attribute: fill a slot, or with the slot `DETAIL`, add it to the span's `detailHash`. */
export interface Use {
  slot: number;
  /** The spelling's place in its list, from 1. */
  rank: number;
  keyHash: number;
  isMarker: boolean;
}
export const DETAIL = -1;

const KNOWN = new Map<string, Use>(
  Object.values(SPELLINGS).flatMap((keys, slot) =>
    keys.map((key, index): [string, Use] => [
      key,
      { slot, rank: index + 1, keyHash: 0, isMarker: slot >= Object.keys(GENERAL).length },
    ]),
  ),
);

/** Standard attributes that say which piece of work this is. */
const NAMES_THE_WORK =
  /^(db\.(namespace$|name$|.*(key|param|args|values))|messaging\.kafka\.message\.key|(http|rpc|grpc)\.request\.(body|payload)(\.content)?$)/;
/** The rest of these namespaces describe the transport, the runtime or the tracer. */
const PLUMBING =
  /^(https?|url|net|network|server|client|peer|rpc|grpc|db|messaging|tls|dns|error|exception|thread|code|process|host|otel|telemetry|internal|sampler|sampling|span|user_agent|stormgauge|pyroscope|guid|upstream|downstream|node_id|zone|component|cassandra)([._:]|$)/;
/** An attribute with one of these words in its key may differ between the attempts of one call, so it is left out. */
const PER_ATTEMPT =
  /_(attempts?|try|tries|retry|retries|retried|retrying|resends?|backoff|delay|wait|duration|elapsed|latency|took|time|timeout|timestamp|deadline|remaining|ms|ns|seconds|size|length|bytes|count|rows|usage|err|errors?|exception|failed|failure|success|ok|status|outcome|results?|response|found|hits?|port|ip|addr|host|hostname|instance|replica|connection|thread|pid|nonce|(request|req|span|trace|correlation)_?id)_/;

/** Null for an attribute that is left unread. */
export const useOf = memo((key): Use | null => {
  const known = KNOWN.get(key) ?? KNOWN.get(key.toLowerCase());
  if (known) return known;
  const words = `_${key.replace(/([a-z])([A-Z])/g, '$1_$2').replace(/[^A-Za-z]+/g, '_')}_`.toLowerCase();
  if (!NAMES_THE_WORK.test(key) && (PLUMBING.test(key) || PER_ATTEMPT.test(words))) return null;
  return { slot: DETAIL, rank: 0, keyHash: hashText(key), isMarker: false };
});

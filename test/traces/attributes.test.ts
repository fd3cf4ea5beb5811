import { describe, expect, it } from 'vitest';
import { decodeOtlpJson } from '../../src/traces/otlp/json.js';

const [CLIENT, CONSUMER] = [3, 5];
const pairs = (attributes: object) =>
  Object.entries(attributes).map(([key, value]) => ({
    key,
    value: typeof value === 'number' ? { intValue: value } : { stringValue: value },
  }));

function decoded(kind: number, attributes: object, resource = {}) {
  const ids = { traceId: 'a'.repeat(32), spanId: 'b'.repeat(16) };
  const times = { startTimeUnixNano: 10e9, endTimeUnixNano: 12e9 };
  const spans = [{ ...ids, ...times, kind, attributes: pairs(attributes) }];
  const resourceSpans = [{ resource: { attributes: pairs(resource) }, scopeSpans: [{ spans }] }];
  return decodeOtlpJson(JSON.stringify({ resourceSpans })).spans[0];
}

describe('a consumer span', () => {
  const consumed = (attributes: object) =>
    decoded(CONSUMER, { 'messaging.destination.name': 'mail', ...attributes });

  it.each<[object, number]>([
    [{ 'stormgauge.delivery': 3 }, 3],
    [{ 'celery.retries': '2' }, 3],
    [{ 'bullmq.job.attempts.made': 3 }, 3],
    [{ 'messaging.bullmq.job.attempts': 1 }, 0],
    [{}, 0],
  ])('with %j is delivery %i', (attributes, delivery) => {
    expect(consumed(attributes).markedAttempt).toBe(delivery);
  });

  it("knows a Kafka message by partition, offset and consumer group, and by nothing of the application's", () => {
    const identity = (changes: object) =>
      consumed({ 'messaging.destination.partition.id': '1', 'messaging.kafka.offset': 9, ...changes })
        .detailHash;
    const others = [
      { 'messaging.destination.partition.id': '2' },
      { 'messaging.kafka.offset': 10 },
      { 'messaging.consumer.group.name': 'audit' },
    ];
    expect(new Set([{}, ...others].map(identity)).size).toBe(4);
    expect(identity({ 'app.worker': 'b' })).toBe(identity({}));
  });

  it.each([
    [{ 'messaging.destination.name': '', 'messaging.rabbitmq.routing_key': 'jobs' }, 'jobs'],
    [{ 'messaging.destination.name': 'amq.gen-JzTY20BRgKO' }, '(temporary)'],
    [{ 'messaging.destination.name': 'https://sqs.example.com/1234/jobs' }, 'jobs'],
    [{ 'messaging.system': 'aws_sqs', 'messaging.operation.type': 'receive' }, undefined],
  ])('with %j is about the queue %s', (attributes, name) => {
    expect(consumed(attributes).queue?.name).toBe(name);
  });
});

describe('a client span', () => {
  it.each([
    { 'server.address': '10.0.0.7', 'server.port': 8080, 'url.full': 'http://stock.shop:8080/items' },
    { 'server.address': 'Stock.Shop.', 'server.port': 8080, 'network.peer.address': '10.0.0.8' },
    { 'http.url': 'http://10.0.0.9:8080/items', 'http.host': 'stock.shop' },
    { 'net.peer.name': 'stock.shop', 'http.url': 'http://[fd00::9]:8080/items' },
  ])('is to the DNS name and not the address, in %j', (attributes) => {
    expect(decoded(CLIENT, attributes).peer).toBe('stock.shop:8080');
  });

  it('leaves at the same moment whether it began before its hold or after', () => {
    expect(decoded(CLIENT, { 'stormgauge.held_ms': 500 })).toMatchObject({ startMs: 10_000, heldMs: 500 });
    expect(decoded(CLIENT, { 'stormgauge.held_before_ms': 500 })).toMatchObject({
      startMs: 9500,
      heldMs: 500,
    });
  });

  it.each(['MOVED', 'ASK'])('that Redis answered with %s is a redirect', (type) => {
    expect(decoded(CLIENT, { 'db.system.name': 'redis', 'error.type': type }).result).toBe('redirect');
  });

  it('has the method that the conventions call _OTHER', () => {
    const attributes = { 'http.request.method': '_OTHER', 'http.request.method_original': 'PURGE' };
    expect(decoded(CLIENT, attributes).method).toBe('PURGE');
  });

  it('has the namespace and environment of its process', () => {
    const resource = { 'service.namespace': 'shop', 'deployment.environment': 'prod' };
    expect(decoded(CLIENT, {}, resource).resource).toMatchObject({ namespace: 'shop', environment: 'prod' });
  });
});

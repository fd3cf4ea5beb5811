/** One span of Zipkin's v2 JSON. */
import { DecodeError } from '../batch.js';
import { objectAt, padId, readId, textAt, timeAt } from '../json-shape.js';
import { PARENT_ID, SPAN_ID, TRACE_ID } from '../meaning/draft.js';
import { RESOURCE_KEYS, resourceOf } from '../meaning/resource.js';
import type { JsonFormat } from './format.js';
import { kindNamed, msOfMicros, tagValue } from './tags.js';

/** Zipkin's own tracers have no `messaging.system`: the prefix of their tags names the broker. */
const BROKER_TAG = /^(rabbit|kafka|jms)\./;

export const zipkin: JsonFormat = {
  recognises: (document) => 'traceId' in document && 'id' in document,
  add(builder, span) {
    if ('binaryAnnotations' in span)
      throw new DecodeError('this is Zipkin v1, which is not supported: export it from /api/v2/traces');
    const { draft } = builder;
    readId(draft, TRACE_ID, 4, padId(span.traceId, 4), 'a "traceId"');
    readId(draft, SPAN_ID, 2, padId(span.id, 2), 'an "id"');
    readId(draft, PARENT_ID, 2, padId(span.parentId, 2), 'a "parentId"');
    draft.name = textAt(span.name, '"name"');
    draft.kind = kindNamed(textAt(span.kind, '"kind"'));
    const startMicros = timeAt(span.timestamp, '"timestamp"');
    draft.startMs = msOfMicros(startMicros);
    draft.endMs = msOfMicros(startMicros + timeAt(span.duration, '"duration"'));

    // Tags come after the endpoints, so that they win.
    const remote = objectAt(span.remoteEndpoint, '"remoteEndpoint"');
    draft.setByKey('peer.service', tagValue(remote.serviceName));
    draft.setByKey('peer.ipv4', tagValue(remote.ipv4 ?? remote.ipv6));
    draft.setByKey('net.sock.peer.port', tagValue(remote.port));
    const local = objectAt(span.localEndpoint, '"localEndpoint"');
    const process = new Map([['ip', `${tagValue(local.ipv4 ?? local.ipv6)}`]]);
    for (const [key, value] of Object.entries(objectAt(span.tags, '"tags"'))) {
      const broker = draft.kind === 'producer' || draft.kind === 'consumer' ? BROKER_TAG.exec(key)?.[1] : '';
      if (broker) draft.setByKey('messaging.system', broker === 'rabbit' ? 'rabbitmq' : broker);
      if (RESOURCE_KEYS.has(key)) process.set(key, `${tagValue(value)}`);
      // The error tag means failure even when it is empty.
      else draft.setByKey(key, key === 'error' && value === '' ? true : tagValue(value));
    }
    if (local.serviceName) process.set('service.name', textAt(local.serviceName, '"serviceName"'));
    builder.add(resourceOf(process));
  },
  sharesIds: true,
};

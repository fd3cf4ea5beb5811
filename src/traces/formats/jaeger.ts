/** Jaeger's JSON: a trace with its `processes`, or one stored span with its `process`. */
import { DecodeError } from '../batch.js';
import { type JsonObject, listAt, objectAt, padId, readId, textAt, timeAt } from '../json-shape.js';
import { SLOT } from '../meaning/attributes.js';
import { type Draft, PARENT_ID, SPAN_ID, TRACE_ID, type Value } from '../meaning/draft.js';
import { resourceOf } from '../meaning/resource.js';
import { hasTellingEvents } from '../meaning/result.js';
import { describesException } from '../otlp/enums.js';
import type { Resource } from '../span.js';
import type { JsonFormat } from './format.js';
import { kindNamed, msOfMicros, tagValue } from './tags.js';

export const jaeger: JsonFormat = {
  recognises: (document) =>
    'spanID' in document || ('spans' in document && ('traceID' in document || 'processes' in document)),
  add(builder, document) {
    const processes = Object.entries(objectAt(document.processes, '"processes"'));
    const resources = new Map<unknown, Resource>(
      processes.map(([id, process]) => [id, resourceOfProcess(process)]),
    );
    for (const item of 'spanID' in document ? [document] : listAt(document.spans, '"spans"')) {
      const span = objectAt(item, 'a span');
      const resource = span.process ? resourceOfProcess(span.process) : resources.get(span.processID);
      if (!resource) throw new DecodeError('a span\'s "processID" is not among its trace\'s "processes"');
      fill(builder.draft, span);
      builder.add(resource);
    }
  },
  sharesIds: false,
};

function fill(draft: Draft, span: JsonObject): void {
  readId(draft, TRACE_ID, 4, padId(span.traceID, 4), 'a "traceID"');
  readId(draft, SPAN_ID, 2, padId(span.spanID, 2), 'a "spanID"');
  readId(draft, PARENT_ID, 2, padId(parentOf(span), 2), 'a reference\'s "spanID"');
  draft.name = textAt(span.operationName, '"operationName"');
  const startMicros = timeAt(span.startTime, '"startTime"');
  draft.startMs = msOfMicros(startMicros);
  draft.endMs = msOfMicros(startMicros + timeAt(span.duration, '"duration"'));
  for (const [key, value] of tags(span.tags)) draft.setByKey(key, value);
  draft.kind = kindNamed(draft.text(SLOT.kindTag));
  if (!hasTellingEvents(draft)) return;
  for (const log of listAt(span.logs, '"logs"'))
    for (const [key, value] of tags(objectAt(log, 'a log').fields))
      if (describesException(key) || key === 'error.kind' || key === 'error.object')
        draft.addErrorText(`${value}`);
}

/** A reference into another trace is a link, not a parent. */
function parentOf(span: JsonObject): unknown {
  const traceOf = (holder: JsonObject) => textAt(padId(holder.traceID, 4), '"traceID"').toLowerCase();
  const references = listAt(span.references, '"references"')
    .map((reference) => objectAt(reference, 'a reference'))
    .filter((reference) => !reference.traceID || traceOf(reference) === traceOf(span));
  const parent = references.find(({ refType }) => refType !== 'FOLLOWS_FROM') ?? references[0];
  return parent?.spanID ?? span.parentSpanID;
}

function resourceOfProcess(item: unknown): Resource {
  const process = objectAt(item, 'a process');
  const attributes = new Map(tags(process.tags).map(([key, value]) => [key, `${value}`]));
  return resourceOf(attributes.set('service.name', textAt(process.serviceName, '"serviceName"')));
}

function tags(list: unknown): [string, Value][] {
  return listAt(list, '"tags"').map((item) => {
    const { key, value } = objectAt(item, 'a tag');
    return [textAt(key, 'a tag\'s "key"'), tagValue(value)];
  });
}

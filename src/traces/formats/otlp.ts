/** OTLP/JSON, which Tempo writes with `batches` in place of `resourceSpans`. */
import { listAt } from '../json-shape.js';
import { addResourceSpans } from '../otlp/json.js';
import type { JsonFormat } from './format.js';

export const otlp: JsonFormat = {
  recognises: (document) => 'resourceSpans' in document || 'batches' in document,
  add(builder, document) {
    for (const group of listAt(document.resourceSpans ?? document.batches, '"resourceSpans"'))
      addResourceSpans(builder, group);
  },
  sharesIds: false,
};

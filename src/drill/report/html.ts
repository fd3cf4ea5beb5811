/** Markup that is safe by construction: whatever is interpolated stays text unless it is markup already. */

import { splitAtCode } from '../../conventions/format.js';

export class Html {
  constructor(readonly text: string) {}
}

export type HtmlContent = Html | string | number | null | undefined | false | HtmlContent[];

export function html(parts: TemplateStringsArray, ...values: HtmlContent[]): Html {
  return new Html(parts.map((part, i) => part + render(values[i])).join(''));
}

/** A sentence of the analysis, with what it puts in backticks set as code. */
export function withCode(text: string): HtmlContent {
  return splitAtCode(text).map((part, i) => (i % 2 ? html`<code>${part}</code>` : part));
}

function render(content: HtmlContent): string {
  if (content instanceof Html) return content.text;
  if (Array.isArray(content)) return content.map(render).join('');
  if (content === null || content === undefined || content === false) return '';
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

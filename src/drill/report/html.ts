/** Markup that is safe by construction: whatever is interpolated stays text unless it is markup already. */

export class Html {
  constructor(readonly text: string) {}
}

export type Content = Html | string | number | null | undefined | false | Content[];

export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(parts.map((part, i) => part + render(values[i])).join(''));
}

function render(content: Content): string {
  if (content instanceof Html) return content.text;
  if (Array.isArray(content)) return content.map(render).join('');
  if (content === null || content === undefined || content === false) return '';
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** The shell of an HTML report: one file that opens offline and can be attached to a CI run. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DIST } from '../dist-folder.js';
import { Html, type HtmlContent, html } from './html.js';

/** The page's chart and styles, which `packaging/vendor.mjs` bundles for the reports. */
const built = (file: string) => new Html(readFileSync(join(DIST, 'drill/report/browser', file), 'utf8'));

/** A class of the page's theme. */
type ReportTone = 'good' | 'critical' | 'warning' | 'info';

interface Page {
  /** What kind of report this is, such as `stormgauge drill`. */
  kind: string;
  title: string;
  lead: HtmlContent;
  verdict?: { text: string; tone: ReportTone };
  body: HtmlContent;
}

export function renderPage({ kind, title, lead, verdict, body }: Page): string {
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>${title} · ${kind}</title>
<style>${built('report.css')}</style>
<main>
<header class="heading">
<p class="hint">${kind}</p>
<h1>${title} ${verdict && badge(verdict.text, verdict.tone)}</h1>
<p class="lead">${lead}</p>
</header>
${body}
</main>
<script>${built('report.js')}</script>
</html>
`.text;
}

export function section(title: string, ...content: HtmlContent[]): Html {
  return html`<section class="stack"><h2>${title}</h2>${content}</section>\n`;
}

/** Side by side where there is room. */
export function columns(...content: HtmlContent[]): Html {
  return html`<div class="columns">${content}</div>`;
}

export function badge(text: string, tone: ReportTone): Html {
  return html`<span class="badge ${tone}">${text}</span>`;
}

export function warnings(texts: string[]): Html {
  return html`${texts.map((text) => html`<p class="notice warning"><strong>Warning:</strong> ${text}</p>`)}`;
}

export function tiles(figures: { label: string; value: string; note?: string; tone?: ReportTone }[]): Html {
  return html`<dl class="tiles">${figures.map(
    ({ label, value, note, tone }) =>
      html`<div class="card hint"><dt>${label}</dt><dd class="value ${tone}">${value}</dd><dd>${note}</dd></div>`,
  )}</dl>`;
}

export function note(text: HtmlContent): Html {
  return html`<p class="hint">${text}</p>`;
}

export function facts(entries: [label: string, text: HtmlContent][]): Html {
  return html`<dl class="facts">${entries.map(([label, text]) => html`<dt class="hint">${label}</dt><dd>${text}</dd>`)}</dl>`;
}

/** The first cell names its row. On a phone, each other cell is shown under its `data-label`. */
export function table(header: string[], rows: HtmlContent[][]): Html {
  const row = ([name, ...cells]: HtmlContent[]) =>
    html`<tr><th scope="row">${name}</th>${cells.map((cell, i) => html`<td data-label="${header[i + 1]}">${cell}</td>`)}</tr>`;
  return html`<div class="card"><table>
<thead><tr>${header.map((cell) => html`<th scope="col">${cell}</th>`)}</tr></thead>
<tbody>${rows.map(row)}</tbody>
</table></div>`;
}

// An incident as one HTML file. It has no script and fetches nothing, so it opens from a ticket or a mail.
import { render } from 'preact';
import type { ShownIncident } from '../../collector/api-types.js';
import { formatUtc } from '../../conventions/format.js';
import { Exported } from '../exported.js';
import { zone } from '../time.js';
import { IncidentDetails } from './details.js';
import { titleOf } from './wording.js';

/**
 * The page's styles without its font, from build.mjs. They are in the script, so that an export works with the
 * collector down.
 */
declare const EXPORT_STYLES: string;

interface Export {
  incident: ShownIncident;
  nowMs: number;
  link: string;
}

function toHtml({ incident, nowMs, link }: Export): string {
  const root = document.implementation.createHTMLDocument().createElement('html');
  root.lang = 'en';
  render(
    <Exported.Provider value={true}>
      <head>
        <meta charset="utf-8" />
        <meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="color-scheme" content="light dark" />
        <title>{titleOf(incident)}</title>
      </head>
      <body>
        <main>
          <IncidentDetails incident={incident} nowMs={nowMs} />
          <p class="hint">
            Exported from stormgauge at {formatUtc(nowMs)}. Other times are in {zone()}. The incident is at{' '}
            <a href={link}>{link}</a>
          </p>
        </main>
      </body>
    </Exported.Provider>,
    root,
  );
  for (const inner of root.querySelectorAll('a[href^="#"]')) inner.removeAttribute('href');
  // Added as text: the page's own policy would report a style element.
  const html = root.outerHTML.replace('</head>', () => `<style>${EXPORT_STYLES}</style></head>`);
  render(null, root);
  return `<!doctype html>\n${html}\n`;
}

export function download(exported: Export): void {
  const { rootCause, startedAtMs } = exported.incident;
  const began = new Date(startedAtMs).toISOString().slice(0, 16).replace(':', '');
  const link = document.createElement('a');
  link.download = `incident-${rootCause.replace(/[^\p{L}\p{N}]+/gu, '-').slice(0, 60)}-${began}Z.html`;
  link.href = URL.createObjectURL(new Blob([toHtml(exported)], { type: 'text/html' }));
  link.click();
  URL.revokeObjectURL(link.href);
}

export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --text: #1b2028; --muted: #5c6673; --line: #e4e7ec; --band: #d9480f14;
  --good: #17753a; --bad: #c0271d;
  --blue: #1f6fd6; --orange: #d9570f; --green: #1f8f4d; --purple: #8250df; --grey: #7c8694;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1318; --card: #181d25; --text: #e6e9ee; --muted: #9aa4b2; --line: #2a313c; --band: #ff8a4c1c;
    --good: #56d182; --bad: #ff8078;
    --blue: #62a6ff; --orange: #ff9654; --green: #56d182; --purple: #b794ff; --grey: #8d97a5;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 1040px; margin: 0 auto; padding: 40px 20px 64px; overflow-wrap: break-word; }
h1 { margin: 2px 0 6px; font-size: 28px; line-height: 1.25; }
h2 { margin: 36px 0 12px; font-size: 18px; }
h3 { margin: 0 0 8px; font-size: 15px; }
p { margin: 8px 0; }
code { font: 13px ui-monospace, monospace; }
.kind, .lead, .note, dt, th { color: var(--muted); }
.kind { margin: 0; font-size: 13px; font-weight: 600; }
.lead { max-width: 80ch; margin: 0 0 24px; }
.note { font-size: 13px; }
.good { color: var(--good); }
.bad { color: var(--bad); }
.badge {
  padding: 2px 10px; border-radius: 99px; font-size: 13px; font-weight: 600; white-space: nowrap;
  vertical-align: middle; background: color-mix(in srgb, currentColor 13%, transparent);
}
.card, .tiles > div { padding: 14px 16px; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.card { margin: 0 0 12px; break-inside: avoid; }
.tiles, .columns { display: grid; gap: 0 12px; }
.tiles { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 12px; margin: 0 0 12px; }
.columns { grid-template-columns: repeat(auto-fit, minmax(min(380px, 100%), 1fr)); }
.columns > div { min-width: 0; }
dt { font-size: 13px; }
dd { margin: 0; }
.value { font-size: 28px; font-weight: 650; line-height: 1.3; }
figcaption { font-weight: 600; }
.facts { display: grid; grid-template-columns: max-content 1fr; gap: 8px 24px; align-items: baseline; }
.scroll { padding: 4px 16px; overflow-x: auto; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 8px 16px 8px 0; text-align: left; vertical-align: top; }
th { font-size: 13px; font-weight: 500; }
.scroll td { border-top: 1px solid var(--line); }
.figure { padding: 8px 0 8px 16px; text-align: right; font-variant-numeric: tabular-nums; }
td.figure { white-space: nowrap; }
[data-chart] { overflow: hidden; }
.uplot { font-family: inherit; }
.u-legend { font-size: 13px; }
.u-legend th { font-weight: 400; }
.u-legend .u-marker { width: 14px; height: 0; border-width: 1.5px !important; border-radius: 2px; }
.u-inline.u-live th::after { content: none; }
.u-legend .time { display: none; }
@media (max-width: 520px) {
  main { padding: 24px 12px 40px; }
  h1 { font-size: 23px; }
  .facts { display: block; }
  .facts dd + dt { margin-top: 10px; }
  .scroll { padding: 4px 10px; }
  .scroll :is(th, td) { padding: 8px 0 8px 6px; font-size: 11.5px; }
  .scroll :is(th, td):first-child { padding-left: 0; }
}
`;

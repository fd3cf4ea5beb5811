import type { Trouble } from './api/polling.js';
import { type Status, spanlessMs } from './status.js';
import { clock, dateAndClock } from './time.js';

/** The collector puts the gravest first. The rest fold away, so that they do not push a storm off the screen. */
function Warnings({ warnings: [first, ...rest] }: Pick<Status, 'warnings'>) {
  if (!first) return null;
  if (rest.length === 0) return <p class="notice warning">{first}</p>;
  return (
    <details class="notice warning">
      <summary>
        {first} <span class="hint">({rest.length} more)</span>
      </summary>
      {rest.map((text) => (
        <p key={text}>{text}</p>
      ))}
    </details>
  );
}

function Explanation({ kind, reason, asOfMs }: Trouble) {
  if (kind === 'unauthorized') {
    return (
      <>
        <strong>This collector needs its read token.</strong> Give any user name, and the value of{' '}
        <code>STORMGAUGE_READ_TOKEN</code> as the password.{' '}
        <button type="button" onClick={() => location.reload()}>
          Sign in
        </button>
      </>
    );
  }
  const [what, more] = {
    disconnected: ['The collector is not answering.', 'The page reconnects by itself.'],
    refused: ['The collector answered with an error.', `It said: ${reason}`],
    'not-found': ['The collector no longer has this.', 'It is lost when you reload the page.'],
  }[kind === 'forbidden' ? 'refused' : kind];
  return (
    <>
      <strong>{what}</strong> {asOfMs !== undefined && `What you see is from ${clock(asOfMs)}.`} {more}
    </>
  );
}

/** Says why the page may be out of date or incomplete. */
export function Notices({ trouble, status }: { trouble?: Trouble; status?: Status }) {
  const isCurrent = status && (!trouble || trouble.kind === 'not-found');
  return (
    <div class="notices" role="status">
      {trouble && (
        <p class="notice warning">
          <Explanation {...trouble} />
        </p>
      )}
      {/* It gives a time of day, not a length: a screen reader reads this out at each change. */}
      {isCurrent && spanlessMs(status) > 0 && (
        <p class="notice warning">
          <strong>No spans since {dateAndClock(status.lastSpanAtMs ?? status.startedAtMs)}.</strong> A storm
          would go unseen. If there is traffic, check the exporters of your services.
        </p>
      )}
      {isCurrent && <Warnings warnings={status.warnings} />}
    </div>
  );
}

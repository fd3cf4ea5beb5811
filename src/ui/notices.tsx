import type { Problem, Status } from './api.js';
import { clock } from './format.js';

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

/** Whatever makes the rest of the page less than the whole truth. */
export function Notices({ problem, status }: { problem?: Problem; status?: Status }) {
  return (
    <div class="notices" role="status">
      {problem === 'unauthorized' && (
        <p class="notice warning">
          <strong>This collector needs its read token.</strong> Give any user name, and the value of{' '}
          <code>STORMGAUGE_READ_TOKEN</code> as the password.{' '}
          <button type="button" onClick={() => location.reload()}>
            Sign in
          </button>
        </p>
      )}
      {problem && problem !== 'unauthorized' && (
        <p class="notice warning">
          <strong>The collector is not answering.</strong>{' '}
          {status && `What you see is from ${clock(status.nowMs)}. `}The page reconnects by itself.
        </p>
      )}
      {!problem && status && <Warnings warnings={status.warnings} />}
    </div>
  );
}

import type { Problem, Status } from './api.js';
import { clock } from './format.js';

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
      {status && (status.partial || status.warnings.length > 0) && (
        <p class="notice warning">
          {status.partial && <strong>Counts are partial. </strong>}
          {status.warnings.join(' ')}
        </p>
      )}
    </div>
  );
}

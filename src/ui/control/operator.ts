// Who is at the keyboard. The token lasts as long as the tab, and goes only to this page's collector.
import { decoded } from '../routes.js';

const TOKEN_IN_LINK = /[?&]control-token=(.*)$/;

/** A browser that blocks storage throws on any use of it. The value then lasts until the page is reloaded. */
function stored(storage: () => Storage, name: string) {
  // Collectors behind one proxy share an origin, and so its storage. The path keeps their tokens apart.
  const key = () => `${name} ${location.pathname}`;
  let value = '';
  return {
    get(): string {
      try {
        return storage().getItem(key()) ?? value;
      } catch {
        return value;
      }
    },
    set(next: string): void {
      value = next;
      try {
        storage().setItem(key(), next);
      } catch {}
    },
  };
}

export const controlToken = stored(() => sessionStorage, 'control token');
export const operatorName = stored(() => localStorage, 'operator');

/** The demo's link carries the token. It must not stay in the address, which people share. */
export function takeTokenFromLink(): void {
  const token = TOKEN_IN_LINK.exec(location.hash)?.[1];
  if (token === undefined) return;
  // Not read as a form's field, in which the `+` of a Base64 token would become a space.
  controlToken.set(decoded(token));
  history.replaceState(history.state, '', location.href.replace(TOKEN_IN_LINK, ''));
}

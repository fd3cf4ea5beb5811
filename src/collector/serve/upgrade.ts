import { IncomingMessage } from 'node:http';

const offers = new WeakSet<IncomingMessage>();

/**
 * Once anything listens for upgrades, Node hands it every request that offers one, such as the `h2c` with which
 * Java's HTTP client sends spans. Node goes by the request's `upgrade` property, so with this class any other offer
 * than a WebSocket is served as an ordinary request. (`shouldUpgradeCallback` does the same, but not on Node 20.)
 */
export class UpgradingToWebSocketOnly extends IncomingMessage {
  get upgrade(): boolean {
    return offers.has(this) && this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(isOffered: boolean) {
    if (isOffered) offers.add(this);
    else offers.delete(this);
  }
}

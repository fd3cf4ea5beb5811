// One connection to Redis, as ioredis and node-redis both use it: which commands are calls, and which may be stopped.
import type { Frame } from '../../frame.js';
import { memoised } from '../../memo.js';
import { beginOperation, type Operation } from '../operation.js';
import { digestOf } from '../variant.js';
import { Connection } from './connection.js';
import type { Database } from './request.js';

const words = (list: string) => new Set(list.split(/\s+/));
/** A client sends these itself to set a connection up or keep it alive. They are not calls. */
const HOUSEKEEPING = words('auth hello select client info readonly readwrite cluster asking sentinel quit');
/** These change the connection's state, or wait by design. */
const MUST_PROCEED =
  words(`multi exec discard watch unwatch reset monitor script subscribe psubscribe ssubscribe
  unsubscribe punsubscribe sunsubscribe blpop brpop brpoplpush blmove blmpop bzpopmin bzpopmax bzmpop xread
  xreadgroup wait waitaof pipeline`);
/** Any other command may be a write. */
const READS =
  words(`get mget getrange getbit bitcount bitpos strlen exists type ttl pttl keys scan dbsize hget hmget
  hgetall hkeys hvals hlen hexists hstrlen hscan lindex llen lpos lrange scard sismember smismember smembers
  srandmember sscan sdiff sinter sunion zcard zcount zscore zmscore zrank zrevrank zrange zrevrange zrangebyscore
  zrevrangebyscore zrangebylex zscan xlen xrange xrevrange pfcount geodist geopos geosearch eval_ro evalsha_ro
  fcall_ro json.get json.mget ft.search`);

const kindOf = memoised(500, (written) => {
  const name = written.toLowerCase();
  return {
    name,
    // `sendCommand` takes any text, and a mistaken call may put its values there.
    spanName: /^[a-z][\w.-]{0,31}$/.test(name) ? name.toUpperCase() : 'COMMAND',
    isHousekeeping: HOUSEKEEPING.has(name),
    mustProceed: MUST_PROCEED.has(name),
    write: !READS.has(name),
  };
});

export interface RedisCommand {
  readonly name: string;
  readonly args: readonly unknown[];
  /** It is one of several commands that are sent together, so stopping it would stall or split the rest. */
  readonly isBatched?: boolean;
}

export class RedisConnection extends Connection {
  private openedBy: 'multi' | 'watch' | undefined;
  private isAsking = false;
  /** The commands in the client's offline queue. Adapters add them, and delete each as it is answered. */
  readonly offline = new Set<Operation>();

  constructor(private readonly client: 'ioredis' | 'redis') {
    super();
  }

  /** Undefined if the command is no call. */
  begin({ host, port, database }: Database, command: RedisCommand, frame: Frame): Operation | undefined {
    const { args, isBatched } = command;
    const { name, spanName, isHousekeeping, mustProceed, write } = kindOf(command.name);
    // `ASKING` holds for the next command only, whichever that is.
    const isTied = this.isAsking || this.openedBy !== undefined;
    this.isAsking = name === 'asking';
    this.followTransaction(name, frame);
    if (isHousekeeping) return undefined;
    return beginOperation(
      {
        host,
        port,
        path: '',
        route: name,
        identity: mustProceed ? undefined : `${host}:${port}/${database} ${name}`,
        variant: () => digestOf(args),
        traits: () => ({ ...Object.fromEntries(String(args[0]).split(':').entries()), $client: this.client }),
        ordered: true,
        write,
        exempt: mustProceed || isBatched || isTied,
        span: () => ({
          name: spanName,
          attributes: { 'db.system.name': 'redis', 'db.namespace': database, 'db.operation.name': spanName },
        }),
      },
      frame,
    );
  }

  /**
   * A reconnect has failed. The spans of the commands in the offline queue end now, as failed, since the client may
   * keep them for minutes. The policy is not told: they cost the server nothing and may yet succeed.
   */
  connectFailed(): void {
    for (const operation of this.offline) operation.endSpan('unreachable');
    this.offline.clear();
  }

  /** The server forgets a transaction with its connection. */
  override transactionEnded(): void {
    this.openedBy = undefined;
    super.transactionEnded();
  }

  private followTransaction(name: string, frame: Frame): void {
    if (name === 'multi' || name === 'watch') {
      if (this.openedBy !== 'multi') this.openedBy = name;
      this.transactionBegan(frame);
    } else if (name === 'exec' || name === 'discard' || name === 'reset') this.transactionEnded();
    else if (name === 'unwatch' && this.openedBy === 'watch') this.transactionEnded();
  }
}

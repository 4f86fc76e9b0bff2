// The server's HTTP/2 library closes a connection, with all its calls, after 1,000 stream resets. Each call that is
// cancelled or times out is one. So long calls get connections of their own, on which that limit is never reached.
import { type Client, status } from '@grpc/grpc-js';

/** Well under the limit. */
const RESET_BUDGET = 400;

interface Channel {
  readonly client: Client;
  openCalls: number;
  failedCalls: number;
}

/** Gives each call its channel. Each channel has a connection of its own, made when it is first used. */
export class Channels {
  private readonly forShortCalls: Client;
  private forLongCalls: Channel;

  constructor(private readonly newClient: () => Client) {
    this.forShortCalls = newClient();
    this.forLongCalls = this.newChannel();
  }

  current(isLong: boolean): Client {
    return isLong ? this.forLongCalls.client : this.forShortCalls;
  }

  /** Counts a long call that has started on the current channel. Call the result with its status. */
  countLongCall(): (code: status) => void {
    const channel = this.forLongCalls;
    // Any open call may yet be reset.
    if (++channel.openCalls + channel.failedCalls >= RESET_BUDGET) this.forLongCalls = this.newChannel();
    return (code) => {
      if (code !== status.OK) channel.failedCalls++;
      if (--channel.openCalls === 0 && channel !== this.forLongCalls) channel.client.close();
    };
  }

  /** A channel that was replaced closes with its last call. */
  close(): void {
    this.forShortCalls.close();
    this.forLongCalls.client.close();
  }

  private newChannel(): Channel {
    return { client: this.newClient(), openCalls: 0, failedCalls: 0 };
  }
}

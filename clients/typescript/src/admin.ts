import {
  AdminService,
  type DescribeKeyResponse,
  type DescribeServerResponse,
  type DescribeSkewResponse,
  type DescribeStoreResponse,
} from './gen/ebbstore/v1/admin_service_pb.js';
import { copyKey } from './state/arguments.js';
import { type CallOptions, type Connection, LONG_WRITE } from './transport/connection.js';
import { checkKey, type Key } from './wire/step.js';

const { method } = AdminService;

/** Inspects and maintains stores. Descriptions are the contract's messages, with each int64 as a bigint. */
export class Admin {
  constructor(private readonly connection: Connection) {}

  describeServer(options?: CallOptions): Promise<DescribeServerResponse> {
    return this.connection.unary(method.describeServer, {}, options);
  }

  async listStores(options?: CallOptions): Promise<string[]> {
    return (await this.connection.unary(method.listStores, {}, options)).stores;
  }

  describeStore(store: string, options?: CallOptions): Promise<DescribeStoreResponse> {
    return this.connection.unary(method.describeStore, { store }, options);
  }

  /** The state's hottest keys, its largest collections, and its spread over the shards. */
  describeSkew(store: string, state: string, options?: CallOptions): Promise<DescribeSkewResponse> {
    return this.connection.unary(method.describeSkew, { store, state }, options);
  }

  /** Peeks at all that the store holds under the key, a page at a time. */
  describeKey(store: string, key: Key, options?: CallOptions): AsyncGenerator<DescribeKeyResponse, void> {
    return this.keyPages(store, copyKey(key), { ...options });
  }

  /** Gives free space back to the file system while the store keeps serving. */
  async compact(
    store: string,
    options?: CallOptions,
  ): Promise<{ diskBytesBefore: bigint; diskBytesAfter: bigint }> {
    const { diskBytesBefore, diskBytesAfter } = await this.connection.unary(
      method.compact,
      { store },
      { ...options, isLong: true },
    );
    return { diskBytesBefore, diskBytesAfter };
  }

  async dropStore(store: string, options?: CallOptions): Promise<void> {
    await this.connection.unary(method.dropStore, { store }, { ...options, isWrite: true });
  }

  async dropState(store: string, state: string, options?: CallOptions): Promise<void> {
    await this.connection.unary(method.dropState, { store, state }, { ...options, isWrite: true });
  }

  /**
   * Changes the names of a state's codecs, and none of its bytes. Use it only if the new codecs read the old bytes.
   * A name that is left out stays, and an empty one is removed.
   */
  async relabelState(
    store: string,
    state: string,
    { codec, mapKeyCodec }: { readonly codec?: string; readonly mapKeyCodec?: string },
    options?: CallOptions,
  ): Promise<void> {
    const request = { store, state, codec, mapKeyCodec };
    await this.connection.unary(method.relabelState, request, { ...options, isWrite: true });
  }

  /** Removes all that is expired now, and gives the number of entries. */
  async sweep(store: string, options?: CallOptions): Promise<bigint> {
    return (await this.connection.unary(method.sweep, { store }, { ...options, ...LONG_WRITE }))
      .entriesCleanedUp;
  }

  /** Gives the problems found: none for a sound store. */
  async verify(store: string, options?: CallOptions): Promise<string[]> {
    return (await this.connection.unary(method.verify, { store }, { ...options, isLong: true })).problems;
  }

  private async *keyPages(
    store: string,
    key: Key,
    options: CallOptions,
  ): AsyncGenerator<DescribeKeyResponse, void> {
    const request = { store, key: Buffer.from(checkKey(key)) };
    let page: DescribeKeyResponse | undefined;
    do {
      page = await this.connection.unary(
        method.describeKey,
        { ...request, pageToken: page?.nextPageToken },
        options,
      );
      yield page;
    } while (page.nextPageToken.length > 0);
  }
}

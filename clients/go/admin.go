package ebbstore

import (
	"context"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

// Admin inspects and maintains a server's stores.
type Admin struct{ conn *connection }

// Admin gives the calls that inspect and maintain stores.
func (c *Client) Admin() Admin { return Admin{c.conn} }

// ListStores gives the names of all stores.
func (a Admin) ListStores(ctx context.Context) ([]string, error) {
	var response pb.ListStoresResponse
	err := a.conn.invoke(ctx, "AdminService/ListStores", reads, &pb.ListStoresRequest{}, &response)
	return response.Stores, err
}

// DropStore deletes a store.
func (a Admin) DropStore(ctx context.Context, store string) error {
	return a.conn.invoke(ctx, "AdminService/DropStore", writes, &pb.DropStoreRequest{Store: store}, &pb.DropStoreResponse{})
}

// DropState deletes one state of a store.
func (a Admin) DropState(ctx context.Context, store, state string) error {
	request := &pb.DropStateRequest{Store: store, State: state}
	return a.conn.invoke(ctx, "AdminService/DropState", writes, request, &pb.DropStateResponse{})
}

// CodecNames are the names of a state's codecs. Nil keeps a name, and "" removes it.
type CodecNames struct{ Codec, MapKeyCodec *string }

// RelabelState changes the names of a state's codecs, and none of its bytes. Use it only if the new codecs read the
// old bytes.
func (a Admin) RelabelState(ctx context.Context, store, state string, names CodecNames) error {
	request := &pb.RelabelStateRequest{Store: store, State: state, Codec: names.Codec, MapKeyCodec: names.MapKeyCodec}
	return a.conn.invoke(ctx, "AdminService/RelabelState", writes, request, &pb.RelabelStateResponse{})
}

// Sweep removes all that is expired now.
func (a Admin) Sweep(ctx context.Context, store string) (entriesCleanedUp int64, err error) {
	var response pb.SweepResponse
	err = a.conn.invoke(ctx, "AdminService/Sweep", writes|slow, &pb.SweepRequest{Store: store}, &response)
	return response.EntriesCleanedUp, err
}

// Compact gives free space back to the file system, while the store keeps serving.
func (a Admin) Compact(ctx context.Context, store string) (diskBytesBefore, diskBytesAfter int64, err error) {
	var response pb.CompactResponse
	err = a.conn.invoke(ctx, "AdminService/Compact", slow, &pb.CompactRequest{Store: store}, &response)
	return response.DiskBytesBefore, response.DiskBytesAfter, err
}

// Verify checks entries, indexes and counters against one another. A sound store has no problems.
func (a Admin) Verify(ctx context.Context, store string) (problems []string, err error) {
	var response pb.VerifyResponse
	err = a.conn.invoke(ctx, "AdminService/Verify", slow, &pb.VerifyRequest{Store: store}, &response)
	return response.Problems, err
}

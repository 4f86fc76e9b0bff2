"""gRPC calls, and the streams that carry operations."""

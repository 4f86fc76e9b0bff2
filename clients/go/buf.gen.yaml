version: v2
clean: true
inputs:
  - directory: ../../proto
plugins:
  - local: [go, -C, dev, tool, protoc-gen-go]
    out: gen
    opt: [module=ebbstore.example/client/gen]

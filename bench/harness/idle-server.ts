// A grpc-js server that does nothing but decode requests and answer them: the most that any server on it can carry.
import {
  Server,
  ServerCredentials,
  type ServerDuplexStream,
  type ServiceDefinition,
  type sendUnaryData,
} from '@grpc/grpc-js';
import type { PipelineRequest__Output } from '../../src/gen/ebbstore/v1/PipelineRequest.js';
import { packageDefinition } from '../../src/server/codec/contract.js';
import { VALUE_BYTES } from './data.js';

const entry = { value: Buffer.alloc(VALUE_BYTES), timestampMs: Date.now(), expiresAtMs: Date.now() };
const answering =
  (response: object) =>
  (_call: unknown, answer: sendUnaryData<object>): void =>
    answer(null, response);

const server = new Server({ 'grpc.enable_channelz': 0 });
server.addService(packageDefinition['ebbstore.v1.StateService'] as ServiceDefinition, {
  Open: answering({}),
  GetValue: answering({ entry }),
  PutValue: answering({}),
  Pipeline: (call: ServerDuplexStream<PipelineRequest__Output, object>): void => {
    call.on('data', ({ operations }: PipelineRequest__Output) =>
      call.write({ results: operations.map(() => ({ entry })) }),
    );
    call.on('end', () => call.end());
  },
});
server.bindAsync(process.argv[2] ?? '', ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
  console.log('Ready');
});

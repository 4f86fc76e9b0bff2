// An OTLP receiver on loopback. It gives what it gets in the shape of OTLP's JSON, whatever the protocol.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import protobuf from 'protobufjs';
import { onTestFinished } from 'vitest';

/** The fields of OTLP that the tests read. */
const { root } = protobuf.parse(`syntax = "proto3";
  message Any { string string_value = 1; }
  message Pair { string key = 1; Any value = 2; }
  message Resource { repeated Pair attributes = 1; }
  message metrics { repeated ResourceMetrics resource_metrics = 1; }
  message ResourceMetrics { Resource resource = 1; repeated ScopeMetrics scope_metrics = 2; }
  message ScopeMetrics { repeated Metric metrics = 2; }
  message Metric { string name = 1; string unit = 3; Numbers gauge = 5; Numbers sum = 7; Histogram histogram = 9; }
  message Numbers { repeated Number data_points = 1; int32 aggregation_temporality = 2; }
  message Number { oneof value { double as_double = 4; sfixed64 as_int = 6; } repeated Pair attributes = 7; }
  message Histogram { repeated Buckets data_points = 1; int32 aggregation_temporality = 2; }
  message Buckets { fixed64 count = 4; repeated Pair attributes = 9; }
  message traces { repeated ResourceSpans resource_spans = 1; }
  message ResourceSpans { repeated ScopeSpans scope_spans = 2; }
  message ScopeSpans { repeated Span spans = 2; }
  message Span {
    bytes trace_id = 1; bytes parent_span_id = 4; string name = 5; int32 kind = 6;
    fixed64 start_time_unix_nano = 7; fixed64 end_time_unix_nano = 8; repeated Pair attributes = 9;
  }`);

const GRPC_PATHS = {
  metrics: '/opentelemetry.proto.collector.metrics.v1.MetricsService/Export',
  traces: '/opentelemetry.proto.collector.trace.v1.TraceService/Export',
};

const flat = (pairs = []) => Object.fromEntries(pairs.map(({ key, value }) => [key, value.stringValue]));
const hex = (id) => (Buffer.isBuffer(id) ? id.toString('hex') : id);

export class Receiver {
  endpoint: string;
  readonly points = [];
  readonly spans = [];
  readonly bodies: Buffer[] = [];
  /** The `x-key` headers and content types that it has seen. */
  readonly headers = new Set<string>();
  /** It takes requests over HTTP, and never answers. */
  isStuck = false;
  /** It answers requests over HTTP only after this long. */
  delayMs = 0;

  static async start(protocol = 'http/protobuf'): Promise<Receiver> {
    const receiver = new Receiver();
    const port = await (protocol === 'grpc' ? receiver.serveGrpc() : receiver.serveHttp());
    receiver.endpoint = `http://127.0.0.1:${port}`;
    return receiver;
  }

  /** A series' values, the oldest first. */
  valuesOf(name: string, attributes = {}): number[] {
    const has = (point) =>
      Object.entries(attributes).every(([key, value]) => point.attributes[key] === value);
    return this.points.filter((point) => point.name === name && has(point)).map(({ value }) => value);
  }

  private async serveHttp(): Promise<number> {
    const server = createServer(async (request, response) => {
      const type = request.headers['content-type'];
      const [body] = await Promise.allSettled([buffer(request)]);
      if (!body.value) return;
      this.headers.add(`${request.headers['x-key']} ${type}`);
      this.take(request.url.replace('/v1/', ''), body.value, type === 'application/json');
      if (!this.isStuck) setTimeout(() => response.end(), this.delayMs);
    });
    onTestFinished(() => server.close().closeAllConnections());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return server.address().port;
  }

  private serveGrpc(): Promise<number> {
    const server = new Server();
    const same = (bytes) => bytes;
    for (const [signal, path] of Object.entries(GRPC_PATHS)) {
      const handle = ({ request, metadata }, answer) => {
        this.headers.add(`${metadata.get('x-key')} application/grpc`);
        this.take(signal, request, false);
        answer(null, Buffer.alloc(0));
      };
      server.register(path, handle, same, same, 'unary');
    }
    onTestFinished(() => server.forceShutdown());
    return promisify(server.bindAsync.bind(server))('127.0.0.1:0', ServerCredentials.createInsecure());
  }

  private take(signal: string, body: Buffer, isJson: boolean): void {
    this.bodies.push(body);
    const type = root.lookupType(signal);
    const message = isJson
      ? JSON.parse(body)
      : type.toObject(type.decode(body), { longs: String, arrays: true });
    for (const { resource, scopeMetrics } of message.resourceMetrics ?? []) {
      for (const { name, unit, gauge, sum, histogram } of scopeMetrics.flatMap(({ metrics }) => metrics)) {
        const { dataPoints, aggregationTemporality: temporality } = gauge ?? sum ?? histogram;
        for (const { asInt, asDouble, count, attributes } of dataPoints) {
          const point = { value: Number(asInt ?? asDouble ?? count), attributes: flat(attributes) };
          this.points.push({ name, unit, temporality, resource: flat(resource.attributes), ...point });
        }
      }
    }
    for (const { spans } of (message.resourceSpans ?? []).flatMap(({ scopeSpans }) => scopeSpans)) {
      for (const span of spans) {
        const ids = { traceId: hex(span.traceId), parentSpanId: hex(span.parentSpanId) };
        this.spans.push({ ...span, ...ids, attributes: flat(span.attributes) });
      }
    }
  }
}

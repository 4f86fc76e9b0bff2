import { ROOT_CONTEXT, SpanKind, SpanStatusCode, type TextMapGetter } from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import type { Resource } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import { type CallMeasurement, probes } from '../../base/probes.js';
import { SCOPE } from './collector.js';
import type { Protocol } from './environment.js';
import { isServerFault, rpcAttributes } from './rpc-attributes.js';

const EXPORTERS: Record<Protocol, () => Promise<{ OTLPTraceExporter: new () => SpanExporter }>> = {
  'http/protobuf': () => import('@opentelemetry/exporter-trace-otlp-proto'),
  'http/json': () => import('@opentelemetry/exporter-trace-otlp-http'),
  grpc: () => import('@opentelemetry/exporter-trace-otlp-grpc'),
};

const HEADERS: TextMapGetter<CallMeasurement> = { get: (call, name) => call.header(name), keys: () => [] };

/** Makes each call's span once the call has ended, so that no context has to travel with it. */
export async function exportTraces(protocol: Protocol, resource: Resource): Promise<BasicTracerProvider> {
  const exporter = new (await EXPORTERS[protocol]()).OTLPTraceExporter();
  const provider = new BasicTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(exporter)] });
  const tracer = provider.getTracer(SCOPE.name, SCOPE.version);
  const propagator = new W3CTraceContextPropagator();
  probes.call.listen((call) => {
    const span = tracer.startSpan(
      call.path.slice(1),
      { kind: SpanKind.SERVER, startTime: call.startMs, attributes: rpcAttributes(call) },
      propagator.extract(ROOT_CONTEXT, call, HEADERS),
    );
    if (isServerFault(call)) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end(call.endMs);
  });
  return provider;
}

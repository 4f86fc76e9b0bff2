// The member program that test/kafka/README.md specifies.
import { connect } from '@ebbstore/client';
import { createGroupWorker, kafkaSink } from '../dist/index.js';
import { jobs } from './member-jobs.js';

const settings = JSON.parse(process.argv[2]);
const say = (event: string, fields: object) => console.log(JSON.stringify({ event, ...fields }));
const given = (all: object) =>
  Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
const withCauses = (error): string =>
  error.cause ? `${error.message} ${withCauses(error.cause)}` : error.message;
const onWarning = ({ message }: Error) => say('warning', { message });

const client = connect(settings.address);
const sink = kafkaSink({
  kafka: given({
    'bootstrap.servers': settings.sinkBrokers ?? settings.brokers,
    'message.timeout.ms': settings.deliveryTimeoutMs,
  }),
  topic: settings.output,
  exactlyOnce: settings.exactlyOnce,
  progressTopic: settings.progressTopic,
  onWarning,
  onUndeliverable: settings.skipUndeliverable
    ? ({ id, topic, key, value }) =>
        say('undeliverable', { id, topic, key: String(key), bytes: value.length })
    : undefined,
});
const job = jobs[settings.job].onRejected(({ reason, record }) =>
  say('rejected', { reason, offset: Number(record.offset) }),
);

try {
  const group = createGroupWorker(client, job, {
    name: settings.name,
    kafka: given({
      'bootstrap.servers': settings.brokers,
      'group.protocol': settings.groupProtocol,
      'partition.assignment.strategy': settings.assignor,
      'group.instance.id': settings.instanceId,
      'session.timeout.ms': settings.sessionTimeoutMs,
      'heartbeat.interval.ms': settings.heartbeatMs,
      'max.poll.interval.ms': settings.maxPollMs,
    }),
    topics: settings.topics,
    sink,
    bounded: settings.drainToMs === undefined ? settings.bounded : { drain: { toMs: settings.drainToMs } },
    onPartition: ({ type, partition }) => say(type, { partition }),
    onWarning,
  });
  process.stdin.resume().on('end', () => group.stop().catch(() => {}));
  await group.run();
} catch (error) {
  say('failed', { reason: error.reason ?? '', message: withCauses(error) });
  process.exitCode = 1;
}
// The process must end by itself, with nothing left open.
process.stdin.destroy();
await Promise.all([sink.close(), client.close()]);

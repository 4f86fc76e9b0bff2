// One member of the group, as a process: the visits job, which also counts each visitor's requests.
import { connect, defineJob, reducingState } from '@ebbstore/client';
import { createGroupWorker, kafkaSink } from '../../clients/typescript-kafka/dist/index.js';
import { visits } from '../../examples/visits/job.js';

const { address, kafka, bounded } = JSON.parse(process.argv[2]);
const { states, inputs, onWindow } = visits.plan;
const [{ functions }] = inputs;

const job = defineJob({ ...states, requests: reducingState('sum') })
  .input('requests', {
    ...functions,
    decode: ({ value }) => JSON.parse(value),
    onRecord(request, context) {
      context.state.requests.add(1);
      return functions.onRecord(request, context);
    },
  })
  .onWindow(onWindow)
  .onRejected(({ reason, message }) => {
    throw new Error(`A record is ${reason}. ${message}`);
  });

const client = connect(address);
const sink = kafkaSink({ kafka, topic: 'visits' });
const group = createGroupWorker(client, job, {
  name: 'web',
  kafka: { ...kafka, 'session.timeout.ms': 5000, 'heartbeat.interval.ms': 300 },
  topics: { requests: 'requests' },
  sink,
  bounded,
  onPartition: (event) => process.send(event),
});
process.on('SIGTERM', () => group.stop().catch(() => {}));
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
// The process must end by itself, with nothing left open.
process.channel.unref();
await group.run().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
await Promise.all([sink.close(), client.close()]);

import { Duplex } from 'node:stream';
import type { Channel } from 'ssh2';

/** An ssh2 channel closes only once its peer agrees and all is read. This closes as a socket does. */
export function streamOf(channel: Channel): Duplex {
  const stream = new Duplex({
    allowHalfOpen: true,
    read: () => channel.resume(),
    write: (chunk: Buffer, _encoding, done) => channel.write(chunk, () => done()),
    final: (done) => (channel.end(), done()),
    destroy(error, done) {
      channel.removeAllListeners('data').resume().close();
      done(error);
    },
  });
  const destroy = (): Duplex => stream.destroy();
  channel.on('data', (chunk: Buffer) => stream.push(chunk) || channel.pause());
  channel.on('end', () => stream.push(null));
  channel.on('close', () => (stream.readableEnded ? destroy() : stream.once('end', destroy)));
  channel.on('error', destroy);
  return stream;
}

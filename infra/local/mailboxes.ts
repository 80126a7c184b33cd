import type { Queue } from './queue';

interface Mailbox<T> {
  messages: T[];
  urgent: boolean;
  draining: boolean;
}

/** Hands each recipient its messages in order, one batch at a time. */
export class Mailboxes<T> {
  private readonly boxes = new Map<string, Mailbox<T>>();

  constructor(
    private readonly queue: Queue,
    private readonly handle: (recipient: string, batch: T[]) => Promise<void>,
    /** How many messages that are not urgent it takes to wake a recipient. */
    private readonly quorum: (recipient: string) => number = () => 1,
  ) {}

  post(recipient: string, message: T, urgent = true): void {
    const box = this.boxes.get(recipient) ?? { messages: [], urgent, draining: false };
    this.boxes.set(recipient, box);
    box.messages.push(message);
    box.urgent ||= urgent;
    if (!box.draining) this.queue.track(this.drain(recipient, box));
  }

  private async drain(recipient: string, box: Mailbox<T>): Promise<void> {
    box.draining = true;
    // The other messages of the same commit arrive meanwhile, and join the batch.
    await Promise.resolve();
    while (!this.queue.halted && (box.urgent || box.messages.length >= this.quorum(recipient))) {
      box.urgent = false;
      await this.handle(recipient, box.messages.splice(0));
    }
    box.draining = false;
    if (box.messages.length === 0) this.boxes.delete(recipient);
  }
}

/** Longer than any marker, which may arrive split over two chunks. */
const MARKER_ROOM = 48;

/** One output stream of a root command, split at its markers. */
export class MarkedOutput {
  private readonly marker: RegExp;
  private searched = '';
  private tail = '';

  constructor(
    mark: string,
    private readonly onStep: (step: string, textBefore: string) => void,
  ) {
    this.marker = new RegExp(`${mark}:(sudo|password|ready|begin|end\\d+):`);
  }

  /** What came after the last marker. */
  get text(): string {
    return this.searched + this.tail;
  }

  add(chunk: string): void {
    this.tail += chunk;
    for (let found = this.marker.exec(this.tail); found; found = this.marker.exec(this.tail)) {
      const before = this.searched + this.tail.slice(0, found.index);
      this.searched = '';
      this.tail = this.tail.slice(found.index + found[0].length);
      // sudo's command line holds its prompt, and a script may list the processes.
      if (found[1] === 'password') this.searched = before;
      this.onStep(found[1] as string, before);
    }
    this.searched += this.tail.slice(0, -MARKER_ROOM);
    this.tail = this.tail.slice(-MARKER_ROOM);
  }
}

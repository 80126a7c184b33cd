/** What a script said: texts under names, and files under their paths. */
export class Report {
  private readonly entries = new Map<string, string[]>();

  constructor(stdout: string) {
    const fields = stdout.split('\0');
    for (let at = 0; at + 2 < fields.length; at += 2) {
      const [name = '', text = ''] = fields.slice(at, at + 2);
      this.entries.set(name, [...this.all(name), text]);
    }
  }

  all(name: string): string[] {
    return this.entries.get(name) ?? [];
  }

  has(name: string): boolean {
    return this.entries.has(name);
  }

  /** Exactly as it was said. An empty file is the same as none. */
  get(name: string): string | undefined {
    return this.entries.get(name)?.[0];
  }

  text(name: string): string {
    return this.get(name)?.trim() ?? '';
  }

  lines(name: string): string[] {
    return this.text(name).split('\n').filter(Boolean);
  }

  /** The paths of the files in `folder` and below it, in order. */
  filesIn(folder: string): string[] {
    return [...this.entries.keys()].filter((name) => name.startsWith(`${folder}/`)).sort();
  }
}

/** Of `1.32`, 32. */
export function minorOf(version: string): number {
  return Number(version.split('.')[1]);
}

export function isNewer(version: string | undefined, than: string | undefined): boolean {
  return version !== undefined && than !== undefined && minorOf(version) > minorOf(than);
}

/** The version to run. It is never below the running one, which Yandex may have raised by itself. */
export function versionToRun(wanted: string | undefined, running: string | undefined): string | undefined {
  return isNewer(running, wanted) ? running : (wanted ?? running);
}
